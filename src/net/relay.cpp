#include "net/relay.hpp"

#include <array>
#include <functional>
#include <set>
#include <string_view>
#include <utility>

#include <sys/socket.h>

#include "net/tcp.hpp"

namespace berth::net {
namespace {

constexpr Duration connect_time = 10s;
constexpr size_t buffer_bytes = size_t{8} << 10;

// The streams' operations keep it alive, since they use its buffers.
class Passage : public std::enable_shared_from_this<Passage> {
 public:
  using Closed = std::function<void(const std::shared_ptr<Passage>&)>;

  Passage(std::unique_ptr<Stream> near, Closed closed) : closed_(std::move(closed)) {
    ends_[0] = std::move(near);
  }

  void connect(EventLoop& loop, const HostPort& server, const std::shared_ptr<const TlsClient>& tls) {
    patience_ = loop.after(connect_time, [this] { end(); });
    step_ = connect_tcp(loop, server, [this, &loop, tls, server](Result<std::unique_ptr<Stream>> far) {
      if (!far || !tls) return on_connected(std::move(far));
      step_ = tls->secure(loop, *std::move(far), server.host, std::bind_front(&Passage::on_connected, this));
    });
  }

  void close() {
    closed_ = nullptr;
    step_ = {};
    patience_ = {};
    for (const auto& stream : ends_) {
      if (stream) stream->close();
    }
  }

  void on_connected(Result<std::unique_ptr<Stream>> far) {
    if (!far) return end();
    patience_ = {};
    ends_[1] = *std::move(far);
    read(0);
    read(1);
  }

  void end_when_silent(EventLoop& loop, Duration most, int silent_quarters = 0) {
    constexpr int quarters = 4;
    if (silent_quarters == quarters) return end();
    patience_ = loop.after(most / quarters, [this, &loop, most, silent_quarters] {
      end_when_silent(loop, most, std::exchange(has_moved_, false) ? 0 : silent_quarters + 1);
    });
  }

 private:
  void read(size_t from) {
    ends_[from]->read_some(buffers_[from], [self = shared_from_this(), from](auto error, size_t bytes) {
      self->has_moved_ = true;
      error || bytes == 0 ? self->end() : self->write(from, {self->buffers_[from].data(), bytes});
    });
  }

  void write(size_t from, std::string_view rest) {
    if (!closed_) return;
    if (rest.empty()) return read(from);
    ends_[1 - from]->write_some({rest}, [self = shared_from_this(), from, rest](auto error, size_t bytes) {
      error ? self->end() : self->write(from, rest.substr(bytes));
    });
  }

  void end() {
    const auto self = shared_from_this();
    const Closed closed = closed_;
    close();
    if (closed) closed(self);
  }

  Closed closed_;
  std::array<std::unique_ptr<Stream>, 2> ends_;
  std::array<std::array<char, buffer_bytes>, 2> buffers_{};
  bool has_moved_ = false;
  Subscription step_;
  Subscription patience_;
};

class Relay final : public Listener {
 public:
  ~Relay() override {
    for (const auto& passage : passages_) {
      passage->close();
    }
  }

  Status listen(EventLoop& loop, const std::string& path, const HostPort& server,
                const std::shared_ptr<const TlsClient>& tls) {
    auto listener = listen_unix(loop, path, [this, &loop, server, tls](std::unique_ptr<Stream> near) {
      const auto passage =
          std::make_shared<Passage>(std::move(near), [this](const auto& ended) { passages_.erase(ended); });
      passages_.insert(passage);
      passage->connect(loop, server, tls);
    });
    if (!listener) return listener.error();
    listener_ = *std::move(listener);
    return {};
  }

  uint16_t port() const override { return 0; }

 private:
  std::unique_ptr<Listener> listener_;
  std::set<std::shared_ptr<Passage>> passages_;
};

}  // namespace

Result<std::unique_ptr<Listener>> open_relay(EventLoop& loop, const std::string& path, HostPort server,
                                             std::shared_ptr<const TlsClient> tls) {
  auto relay = std::make_unique<Relay>();
  if (const Status listening = relay->listen(loop, path, server, tls); !listening) return listening.error();
  return relay;
}

Subscription join_streams(EventLoop& loop, std::unique_ptr<Stream> near, std::unique_ptr<Stream> far,
                          Duration most_silence, std::function<void()> ended) {
  const auto passage = std::make_shared<Passage>(
      std::move(near), [ended = std::move(ended)](const auto& /*passage*/) { ended(); });
  passage->on_connected(std::move(far));
  passage->end_when_silent(loop, most_silence);
  return Subscription([passage] { passage->close(); });
}

Result<LentStream> lend_stream(EventLoop& loop, std::unique_ptr<Stream> stream) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return failure("cannot open a socket: {}", errno_text());
  }
  Descriptor lent(ends[0]);
  Result<std::unique_ptr<Stream>> near = adopt_unix(loop, Descriptor(ends[1]));
  if (!near) return near.error();
  const auto passage = std::make_shared<Passage>(*std::move(near), [](const auto& /*ended*/) {});
  passage->on_connected(std::move(stream));
  return LentStream{std::move(lent), Subscription([passage] { passage->close(); })};
}

}  // namespace berth::net
