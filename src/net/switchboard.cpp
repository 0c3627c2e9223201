#include "net/switchboard.hpp"

#include <list>
#include <thread>

#include <fcntl.h>
#include <openssl/crypto.h>
#include <sys/socket.h>

#include "base/log.hpp"
#include "net/relay.hpp"
#include "net/tcp.hpp"
#include "net/tls.hpp"

namespace berth::net {
namespace {

// Neither HTTP nor TLS begins with it.
constexpr char call_mark = '@';
constexpr Duration time_to_put_through = 2s;
// etcd speaks every 1.7 s on the connections that it keeps, and sets no timeouts on Unix sockets.
constexpr Duration most_call_silence = 4s;
constexpr size_t most_calls = 1024;

// All of it lives on the switchboard's thread.
class Operator {
 public:
  Operator(EventLoop& loop, const Switchboard::Options& options, Descriptor directory)
      : loop_(loop),
        options_(options),
        directory_(std::move(directory)),
        door_(options.door ? options.door(loop) : nullptr) {}

  void route(const std::map<std::string, HostPort>& sockets) {
    addresses_ = sockets;
    std::erase_if(listeners_, [this](const auto& entry) {
      if (addresses_.contains(entry.first)) return false;
      unlink(path_of(entry.first).c_str());
      return true;
    });
    for (const auto& [name, address] : addresses_) {
      if (listeners_.contains(name)) continue;
      auto listener = listen_unix(loop_, path_of(name), std::bind_front(&Operator::call_out, this, name));
      if (listener) {
        listeners_[name] = *std::move(listener);
      } else {
        log::error("{}", listener.error().message);
      }
    }
  }

  void admit(Descriptor socket) {
    Result<std::unique_ptr<Stream>> caller = adopt_tcp(loop_, std::move(socket));
    if (!caller || calls_.size() >= most_calls) return;
    const Position call = open_call(*std::move(caller));
    (*call)->line.resize(opening_line(options_.own_socket).size());
    read_line(call, 0);
  }

 private:
  struct Call {
    std::unique_ptr<Stream> caller;
    std::unique_ptr<Stream> callee;
    std::string line;
    Subscription step;
    Subscription deadline;
    bool is_over = false;
  };
  using Position = std::list<std::shared_ptr<Call>>::iterator;

  std::string opening_line(const std::string& socket_name) const {
    return fmt::format("{}{} {}\n", call_mark, socket_name, options_.password);
  }

  // Through the open directory, since a socket's path is limited to 107 bytes.
  std::string path_of(const std::string& name) const {
    return fmt::format("/proc/self/fd/{}/{}", directory_.get(), name);
  }

  Position open_call(std::unique_ptr<Stream> caller) {
    const auto call = calls_.insert(calls_.end(), std::make_shared<Call>(Call{std::move(caller)}));
    (*call)->deadline = loop_.after(time_to_put_through, [this, call] { hang_up(call); });
    return call;
  }

  // A read or write that is under way keeps the call, whose buffer it uses.
  void hang_up(Position position) {
    const std::shared_ptr<Call> call = std::move(*position);
    calls_.erase(position);
    call->is_over = true;
    call->step = {};
    call->deadline = {};
    call->caller.reset();
    call->callee.reset();
  }

  void read_line(Position call, size_t have) {
    Call& state = **call;
    if (have < state.line.size()) {
      return state.caller->read_some(std::span(state.line).subspan(have),
                                     [this, call, have, kept = *call](std::error_code error, size_t bytes) {
                                       if (kept->is_over) return;
                                       error || bytes == 0 ? hang_up(call) : read_line(call, have + bytes);
                                     });
    }
    // It may be meant for a server that had this address before.
    const std::string expected = opening_line(options_.own_socket);
    if (CRYPTO_memcmp(state.line.data(), expected.data(), expected.size()) != 0) return hang_up(call);
    if (door_) state.caller = door_(std::move(state.caller));
    if (!state.caller) return hang_up(call);
    state.step = connect_unix(loop_, path_of(options_.own_socket),
                              std::bind_front(&Operator::put_through, this, call));
  }

  void call_out(const std::string& name, std::unique_ptr<Stream> caller) {
    const Position call = open_call(std::move(caller));
    const HostPort address = addresses_.at(name);
    (*call)->line = opening_line(name);
    (*call)->step =
        connect_tcp(loop_, address, [this, call, address](Result<std::unique_ptr<Stream>> callee) {
          if (!callee) return hang_up(call);
          (*call)->callee = *std::move(callee);
          (*call)->callee->write_some(
              {(*call)->line}, [this, call, address, kept = *call](std::error_code, size_t bytes) {
                if (!kept->is_over) bytes == kept->line.size() ? secure(call, address.host) : hang_up(call);
              });
        });
  }

  void secure(Position call, const std::string& host) {
    const std::shared_ptr<const TlsClient> tls = options_.tls ? options_.tls() : nullptr;
    if (!tls) return put_through(call, std::move((*call)->callee));
    (*call)->step = tls->secure(loop_, std::move((*call)->callee), host,
                                std::bind_front(&Operator::put_through, this, call));
  }

  void put_through(Position call, Result<std::unique_ptr<Stream>> callee) {
    if (!callee) return hang_up(call);
    (*call)->deadline = {};
    (*call)->step = join_streams(loop_, std::move((*call)->caller), *std::move(callee), most_call_silence,
                                 [this, call] { hang_up(call); });
  }

  EventLoop& loop_;
  const Switchboard::Options& options_;
  Descriptor directory_;
  Door door_;
  std::map<std::string, HostPort> addresses_;
  std::map<std::string, std::unique_ptr<Listener>> listeners_;
  std::list<std::shared_ptr<Call>> calls_;
};

class ThreadedSwitchboard final : public Switchboard {
 public:
  ThreadedSwitchboard(Options options, Descriptor directory)
      : options_(std::move(options)),
        operator_(loop_, options_, std::move(directory)),
        thread_([this] { work(); }) {}

  ~ThreadedSwitchboard() override {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
  }

  void route(std::map<std::string, HostPort> sockets) override {
    loop_.post([this, sockets = std::move(sockets)] { operator_.route(sockets); });
  }

  void admit(Descriptor socket) override {
    loop_.post([this, socket = std::make_shared<Descriptor>(std::move(socket))] {
      operator_.admit(std::move(*socket));
    });
  }

 private:
  void work() {
    pthread_setname_np(pthread_self(), "berth-peers");
    loop_.run();
  }

  Options options_;
  EventLoop loop_;
  Operator operator_;
  std::thread thread_;
};

class SharedListener final : public Listener {
 public:
  SharedListener(EventLoop& loop, LinkGreeter links, std::function<void(Descriptor)> switchboard)
      : loop_(loop), links_(std::move(links)), switchboard_(std::move(switchboard)) {}

  Status listen(const HostPort& address) {
    auto listener =
        listen_tcp_sockets(loop_, address, std::bind_front(&SharedListener::await_first_byte, this));
    if (!listener) return listener.error();
    listener_ = *std::move(listener);
    return {};
  }

  uint16_t port() const override { return listener_->port(); }

 private:
  struct Stranger {
    Descriptor socket;
    Subscription reading;
    Subscription deadline;
  };

  void await_first_byte(Descriptor socket) {
    if (strangers_.size() >= most_calls) return;
    const int fd = socket.get();
    strangers_[fd] = {std::move(socket), loop_.when_readable(fd, [this, fd] { sort(fd); }),
                      loop_.after(most_call_silence, [this, fd] { sort(fd); })};
  }

  void sort(int fd) {
    Descriptor socket = std::move(strangers_.extract(fd).mapped().socket);
    char first = 0;
    if (recv(fd, &first, 1, MSG_PEEK) != 1) return;
    if (first == call_mark) return switchboard_(std::move(socket));
    if (auto stream = adopt_tcp(loop_, std::move(socket))) links_(*std::move(stream));
  }

  EventLoop& loop_;
  LinkGreeter links_;
  std::function<void(Descriptor)> switchboard_;
  std::map<int, Stranger> strangers_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

Result<std::unique_ptr<Switchboard>> open_switchboard(Switchboard::Options options) {
  Descriptor directory(open(options.directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return failure("cannot open {}: {}", quote(options.directory), errno_text());
  return std::make_unique<ThreadedSwitchboard>(std::move(options), std::move(directory));
}

Result<std::unique_ptr<Listener>> listen_shared(EventLoop& loop, const HostPort& address, LinkGreeter links,
                                                std::function<void(Descriptor)> switchboard) {
  auto listener = std::make_unique<SharedListener>(loop, std::move(links), std::move(switchboard));
  if (const Status listening = listener->listen(address); !listening) return listening.error();
  return listener;
}

}  // namespace berth::net
