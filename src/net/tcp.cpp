#include "net/tcp.hpp"

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>
#include <vector>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <fcntl.h>
#include <unistd.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "net/sockets.hpp"

namespace berth::net {
namespace {

namespace asio = boost::asio;
using Protocol = asio::generic::stream_protocol;
using Socket = asio::basic_stream_socket<Protocol, asio::io_context::executor_type>;
using Code = boost::system::error_code;

constexpr int accepts_per_turn = 64;
constexpr Duration accept_retry_delay = 100ms;
constexpr Duration accept_warning_interval = 1min;
// Before a host's next address gets its turn.
constexpr Duration patience_per_address = 1s;
constexpr Duration full_backlog_delay = 20ms;

// Sockets are opened by us and handed to Asio, whose own would be inherited by tasks.
class TcpStream final : public Stream {
 public:
  static Result<std::unique_ptr<TcpStream>> adopt(EventLoop& loop, Descriptor socket,
                                                  const SocketAddress& peer) {
    auto stream =
        std::make_unique<TcpStream>(loop, peer.family() == AF_UNIX ? HostPort{} : to_host_port(peer));
    Code error;
    stream->socket_.assign(Protocol(peer.family(), IPPROTO_TCP), socket.get(), error);
    if (error) return Error{ErrorKind::unavailable, errno_text(error.value())};
    socket.release();
    return stream;
  }

  TcpStream(EventLoop& loop, HostPort peer) : socket_(loop.context()), peer_(std::move(peer)) {}

  void connect(const SocketAddress& address, std::function<void(const Code&)> done) {
    socket_.async_connect(Protocol::endpoint(address.get(), address.length, IPPROTO_TCP), std::move(done));
  }

  // Dialling a local port that nobody listens on can pick that very port for our own end.
  bool is_connected_to_itself() {
    SocketAddress own;
    return getsockname(socket_.native_handle(), own.get(), &own.length) == 0 && to_host_port(own) == peer_;
  }

  void read_some(std::span<char> buffer, Done done) override {
    socket_.async_read_some(asio::buffer(buffer.data(), buffer.size()), Completion{std::move(done)});
  }

  void write_some(const Pieces& pieces, Done done) override {
    std::array<asio::const_buffer, std::tuple_size_v<Pieces>> buffers;
    std::ranges::transform(pieces, buffers.begin(), [](std::string_view piece) {
      return asio::const_buffer(piece.data(), piece.size());
    });
    socket_.async_write_some(buffers, Completion{std::move(done)});
  }

  void finish_sending() override {
    Code ignored;
    socket_.shutdown(Socket::shutdown_send, ignored);
  }

  void close() override {
    Code ignored;
    socket_.close(ignored);
  }

  void break_off() override {
    Code ignored;
    socket_.set_option(Socket::linger(true, 0), ignored);
    close();
  }

  const HostPort& peer() const override { return peer_; }

 private:
  struct Completion {
    Done done;
    void operator()(const Code& error, size_t bytes) const {
      const bool failed = error && error != asio::error::eof;
      done(failed ? std::error_code(error.value(), std::generic_category()) : std::error_code(), bytes);
    }
  };

  Socket socket_;
  HostPort peer_;
};

class TcpListener final : public Listener {
 public:
  using Accepted = std::function<Status(Descriptor, const SocketAddress& peer)>;

  TcpListener(EventLoop& loop, Descriptor socket, Accepted accepted)
      : loop_(loop), socket_(std::move(socket)), accepted_(std::move(accepted)) {
    wait();
  }

  uint16_t port() const override {
    SocketAddress address;
    getsockname(socket_.get(), address.get(), &address.length);
    return address.family() == AF_UNIX ? 0 : to_host_port(address).port;
  }

 private:
  void wait() {
    waiting_ = loop_.when_readable(socket_.get(), [this] { accept_some(); });
  }

  void accept_some() {
    wait();
    for (int count = 0; count < accepts_per_turn; ++count) {
      SocketAddress peer;
      Descriptor socket(accept4(socket_.get(), peer.get(), &peer.length, SOCK_NONBLOCK | SOCK_CLOEXEC));
      if (!socket) {
        if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) pause(errno_text());
        return;
      }
      if (const Status taken = accepted_(std::move(socket), peer); !taken)
        return pause(taken.error().message);
    }
  }

  // With no descriptor to spare, the socket stays readable, and waiting on it would spin.
  void pause(const std::string& cause) {
    if (loop_.now() >= next_warning_) {
      log::warn("cannot accept connections on port {} for now: {}", port(), cause);
      next_warning_ = loop_.now() + accept_warning_interval;
    }
    waiting_ = loop_.after(accept_retry_delay, [this] { wait(); });
  }

  EventLoop& loop_;
  Descriptor socket_;
  Accepted accepted_;
  Instant next_warning_;
  Subscription waiting_;
};

TcpListener::Accepted as_streams(EventLoop& loop, std::function<void(std::unique_ptr<Stream>)> accepted) {
  return [&loop, accepted = std::move(accepted)](Descriptor socket, const SocketAddress& peer) -> Status {
    auto stream = TcpStream::adopt(loop, std::move(socket), peer);
    if (!stream) return stream.error();
    accepted(std::move(*stream));
    return {};
  };
}

// Accepted sockets inherit the options that open_socket() sets.
Result<Descriptor> open_listening_socket(const HostPort& address) {
  const Result<SocketAddress> chosen = address_to_bind(address);
  if (!chosen) return chosen.error();
  Result<Descriptor> socket = open_socket(chosen->family());
  if (!socket) return socket;
  const int on = 1;
  setsockopt(socket->get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (const Status bound = bind_patiently(*socket, *chosen); !bound) return bound.error();
  // The kernel cuts the backlog down to net.core.somaxconn.
  if (listen(socket->get(), INT_MAX) != 0) return bind_error(errno);
  return socket;
}

Result<std::unique_ptr<Listener>> listen_at(EventLoop& loop, const HostPort& address,
                                            TcpListener::Accepted accepted) {
  Result<Descriptor> socket = open_listening_socket(address);
  if (!socket) return socket.error().within("cannot listen on " + to_string(address));
  return std::make_unique<TcpListener>(loop, std::move(*socket), std::move(accepted));
}

class Connector {
 public:
  using Done = std::function<void(Result<std::unique_ptr<Stream>>)>;
  using Addresses = std::vector<SocketAddress>;

  Connector(EventLoop& loop, const HostPort& address, Done done) : loop_(loop), done_(std::move(done)) {
    auto resolved = lifetime_.guard([this](Result<Addresses> found) { begin(std::move(found)); });
    if (const auto numeric = numeric_address(address)) {
      loop.post([resolved, numeric]() mutable { resolved(Addresses{*numeric}); });
    } else {
      // With a slow resolver, lookups that nobody waits for any more must not pile up.
      const auto look_up = [address, wanted = std::weak_ptr(is_wanted_)] {
        return wanted.expired() ? Result<Addresses>(failure("given up")) : resolve(address);
      };
      compute(loop, look_up, resolved);
    }
  }

 private:
  void begin(Result<Addresses> found) {
    if (!found) return finish(found.error());
    addresses_ = std::move(*found);
    try_next();
  }

  void try_next() {
    const SocketAddress& address = addresses_[tried_++];
    Result<Descriptor> socket = open_socket(address.family());
    if (!socket) return failed(socket.error());
    auto stream = TcpStream::adopt(loop_, std::move(*socket), address);
    if (!stream) return failed(stream.error());

    stream_ = std::move(*stream);
    stream_->connect(address, lifetime_.guard([this, attempt = tried_](const Code& error) {
      if (attempt != tried_) return;
      if (error) return failed({ErrorKind::unavailable, errno_text(error.value())});
      if (!stream_->is_connected_to_itself()) return finish(std::move(stream_));
      stream_->break_off();
      failed({ErrorKind::unavailable, errno_text(ECONNREFUSED)});
    }));
    patience_ = {};
    if (tried_ < addresses_.size()) patience_ = loop_.after(patience_per_address, [this] { try_next(); });
  }

  void failed(Error why) { tried_ < addresses_.size() ? try_next() : finish(std::move(why)); }

  void finish(Result<std::unique_ptr<Stream>> outcome) {
    patience_ = {};
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  EventLoop& loop_;
  Done done_;
  Addresses addresses_;
  size_t tried_ = 0;
  std::unique_ptr<TcpStream> stream_;
  Subscription patience_;
  std::shared_ptr<bool> is_wanted_ = std::make_shared<bool>();  // Other threads see whether it lives.
  Lifetime lifetime_;
};

// A Unix socket connects at once or not at all, and nothing tells when a full backlog has room again.
class UnixConnector {
 public:
  UnixConnector(EventLoop& loop, std::string path, Connector::Done done)
      : loop_(loop), path_(std::move(path)), done_(std::move(done)) {
    try_after(0s);
  }

 private:
  void try_after(Duration delay) {
    timer_ = loop_.after(delay, [this] { try_now(); });
  }

  void try_now() {
    const Result<SocketAddress> address = unix_address(path_);
    if (!address) return finish(address.error());
    Result<Descriptor> socket = open_socket(AF_UNIX);
    if (!socket) return finish(socket.error());
    if (::connect(socket->get(), address->get(), address->length) != 0) {
      if (errno == EAGAIN || errno == EINTR) return try_after(full_backlog_delay);
      return finish(Error{ErrorKind::unavailable, errno_text()});
    }
    auto stream = TcpStream::adopt(loop_, std::move(*socket), *address);
    if (!stream) return finish(stream.error());
    finish(std::move(*stream));
  }

  void finish(Result<std::unique_ptr<Stream>> outcome) { std::exchange(done_, nullptr)(std::move(outcome)); }

  EventLoop& loop_;
  std::string path_;
  Connector::Done done_;
  Subscription timer_;
};

}  // namespace

Result<std::unique_ptr<Listener>> listen_tcp(EventLoop& loop, const HostPort& address,
                                             std::function<void(std::unique_ptr<Stream>)> accepted) {
  return listen_at(loop, address, as_streams(loop, std::move(accepted)));
}

Result<std::unique_ptr<Listener>> listen_tcp_sockets(EventLoop& loop, const HostPort& address,
                                                     std::function<void(Descriptor)> accepted) {
  return listen_at(loop, address, [accepted = std::move(accepted)](Descriptor socket, const SocketAddress&) {
    accepted(std::move(socket));
    return Status();
  });
}

Result<std::unique_ptr<Stream>> adopt_tcp(EventLoop& loop, Descriptor socket) {
  SocketAddress peer;
  if (getpeername(socket.get(), peer.get(), &peer.length) != 0)
    return Error{ErrorKind::unavailable, errno_text()};
  auto stream = TcpStream::adopt(loop, std::move(socket), peer);
  if (!stream) return stream.error();
  return std::move(*stream);
}

Result<std::unique_ptr<Listener>> listen_unix(EventLoop& loop, const std::string& path,
                                              std::function<void(std::unique_ptr<Stream>)> accepted) {
  // A socket's path is limited to 107 bytes. Going through the open directory makes it short.
  const size_t name_start = path.rfind('/') + 1;
  const Descriptor directory(open((path.substr(0, name_start) + ".").c_str(), O_PATH | O_CLOEXEC));
  if (!directory) return failure("cannot listen on {}: {}", quote(path), errno_text());
  const Result<SocketAddress> address =
      unix_address(fmt::format("/proc/self/fd/{}/{}", directory.get(), path.substr(name_start)));
  if (!address) return address.error();
  Result<Descriptor> socket = open_socket(AF_UNIX);
  if (!socket) return socket.error();
  unlink(path.c_str());
  if (bind(socket->get(), address->get(), address->length) != 0 || listen(socket->get(), INT_MAX) != 0) {
    return failure("cannot listen on {}: {}", quote(path), errno_text());
  }
  return std::make_unique<TcpListener>(loop, std::move(*socket), as_streams(loop, std::move(accepted)));
}

Subscription connect_tcp(EventLoop& loop, const HostPort& address, Connector::Done done) {
  auto connector = std::make_shared<Connector>(loop, address, std::move(done));
  return Subscription([connector = std::move(connector)]() mutable { connector.reset(); });
}

Subscription connect_unix(EventLoop& loop, const std::string& path, Connector::Done done) {
  auto connector = std::make_shared<UnixConnector>(loop, path, std::move(done));
  return Subscription([connector = std::move(connector)]() mutable { connector.reset(); });
}

Result<std::unique_ptr<Stream>> adopt_unix(EventLoop& loop, Descriptor socket) {
  auto stream = TcpStream::adopt(loop, std::move(socket), {.storage = {.ss_family = AF_UNIX}});
  if (!stream) return stream.error();
  return std::move(*stream);
}

}  // namespace berth::net
