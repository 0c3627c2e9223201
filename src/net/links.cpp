#include "net/links.hpp"

#include <array>
#include <optional>
#include <unordered_map>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "net/http_syntax.hpp"
#include "net/tcp.hpp"
#include "net/tls.hpp"
#include "net/websocket.hpp"

namespace berth::net {
namespace {

constexpr const char* link_path = "/berth/link";
constexpr size_t max_handshake_bytes = 4096;

// The reply to send instead of a handshake, if any.
std::optional<std::string> check_handshake(const MessageHead& head) {
  // Browsers always send it, and agents never do.
  if (head.headers.contains("origin")) return refusal(403, "a web page may not connect to the RPC port");
  if (head.method != "GET" || head.target != link_path || !head.headers.contains("upgrade")) {
    return refusal(
        400, "this is the RPC port, which only agents use; the API is on the HTTP port (4646 by default)");
  }
  return std::nullopt;
}

// An accepted connection, until it is a link.
class Arrival : public std::enable_shared_from_this<Arrival> {
 public:
  Arrival(EventLoop& loop, std::unique_ptr<Stream> stream, const LinkLimits& limits)
      : loop_(loop), stream_(std::move(stream)), limits_(limits) {}

  void start(LinkOpened done) {
    done_ = std::move(done);
    deadline_ = loop_.after(limits_.handshake_time, [self = shared_from_this()] {
      self->finish(Error{ErrorKind::unavailable, "no handshake in time"});
    });
    read();
  }

  void cancel() {
    done_ = nullptr;
    deadline_ = {};
    handshake_ = {};
    if (stream_) stream_->close();
  }

 private:
  void read() { stream_->read_some(buffer_, std::bind_front(&Arrival::on_read, shared_from_this())); }

  void on_read(std::error_code error, size_t bytes) {
    if (!done_) return;
    if (error || bytes == 0) return finish(Error{ErrorKind::unavailable, "closed before its handshake"});
    input_.append(buffer_.data(), bytes);
    std::string no_body;
    if (const Status parsed = parser_.consume(input_, no_body); !parsed) {
      return refuse(refusal(400, parsed.error().message));
    }
    if (!parser_.has_head()) return read();
    if (auto reply = check_handshake(parser_.head())) return refuse(std::move(*reply));
    if (!input_.empty()) return refuse(refusal(400, "data came before the handshake was answered"));
    handshake_ = accept_websocket(loop_, std::move(stream_), parser_.head(), limits_,
                                  std::bind_front(&Arrival::finish, shared_from_this()));
  }

  // A refusal is short enough for the first write on a connection to take all of it.
  void refuse(std::string reply) {
    reply_ = std::move(reply);
    stream_->write_some({reply_}, [self = shared_from_this()](std::error_code, size_t) {
      self->finish(invalid("not an agent's handshake"));
    });
  }

  void finish(Result<std::unique_ptr<Link>> outcome) {
    const LinkOpened done = std::move(done_);
    cancel();
    if (done) done(std::move(outcome));
  }

  EventLoop& loop_;
  std::unique_ptr<Stream> stream_;
  LinkLimits limits_;
  LinkOpened done_;
  std::array<char, 512> buffer_{};
  std::string input_;
  std::string reply_;
  HttpParser parser_{HttpParser::Reads::request, max_handshake_bytes};
  Subscription deadline_;
  Subscription handshake_;
};

class Greeter {
 public:
  using Accepted = std::function<void(std::unique_ptr<Link>)>;

  Greeter(EventLoop& loop, Accepted accepted, const LinkLimits& limits, Door door)
      : loop_(loop), accepted_(std::move(accepted)), limits_(limits), door_(std::move(door)) {}

  void greet(std::unique_ptr<Stream> stream) {
    if (arrivals_.size() >= limits_.handshakes) return;
    if (door_) stream = door_(std::move(stream));
    if (!stream) return;
    const HostPort peer = stream->peer();
    const auto arrival = std::make_shared<Arrival>(loop_, std::move(stream), limits_);
    arrivals_.emplace(arrival.get(), Subscription([arrival] { arrival->cancel(); }));
    arrival->start([this, peer, key = arrival.get()](Result<std::unique_ptr<Link>> link) {
      arrivals_.erase(key);
      if (link) return accepted_(std::move(*link));
      log::debug("dropped a connection from {}: {}", to_string(peer), link.error().message);
    });
  }

 private:
  EventLoop& loop_;
  Accepted accepted_;
  LinkLimits limits_;
  Door door_;
  std::unordered_map<const Arrival*, Subscription> arrivals_;
};

class Dial {
 public:
  Dial(EventLoop& loop, std::string address, const LinkLimits& limits, std::shared_ptr<const TlsClient> tls,
       LinkOpened done)
      : loop_(loop),
        address_(std::move(address)),
        limits_(limits),
        tls_(std::move(tls)),
        done_(std::move(done)) {
    const Result<HostPort> target = parse_host_port(address_);
    if (!target) {
      step_ = loop.after(0s, [this, why = target.error()] { finish(why); });
      return;
    }
    step_ = connect_tcp(loop, *target, std::bind_front(&Dial::on_connected, this, target->host));
    deadline_ = loop.after(limits.handshake_time, [this] {
      finish(
          make_error(ErrorKind::unavailable, "no answer within {}", format_duration(limits_.handshake_time)));
    });
  }

 private:
  void on_connected(const std::string& host, Result<std::unique_ptr<Stream>> stream) {
    if (!stream || !tls_) return on_ready(std::move(stream));
    step_ = tls_->secure(loop_, std::move(*stream), host, std::bind_front(&Dial::on_ready, this));
  }

  void on_ready(Result<std::unique_ptr<Stream>> stream) {
    if (!stream) return finish(stream.error());
    step_ = request_websocket(loop_, std::move(*stream), address_, link_path, limits_,
                              std::bind_front(&Dial::finish, this));
  }

  void finish(Result<std::unique_ptr<Link>> outcome) {
    step_ = {};
    deadline_ = {};
    if (!outcome) outcome = outcome.error().within("cannot connect to " + address_);
    std::exchange(done_, nullptr)(std::move(outcome));
  }

  EventLoop& loop_;
  std::string address_;
  LinkLimits limits_;
  std::shared_ptr<const TlsClient> tls_;
  LinkOpened done_;
  Subscription step_;
  Subscription deadline_;
};

class WebSocketDialer final : public Dialer {
 public:
  WebSocketDialer(EventLoop& loop, const LinkLimits& limits, CurrentTlsClient tls)
      : loop_(loop), limits_(limits), tls_(std::move(tls)) {}

  Subscription dial(const std::string& address, LinkOpened done) override {
    auto attempt = std::make_shared<Dial>(loop_, address, limits_, tls_ ? tls_() : nullptr, std::move(done));
    return Subscription([attempt = std::move(attempt)]() mutable { attempt.reset(); });
  }

 private:
  EventLoop& loop_;
  LinkLimits limits_;
  CurrentTlsClient tls_;
};

}  // namespace

LinkGreeter link_greeter(EventLoop& loop, Greeter::Accepted accepted, LinkLimits limits, Door door) {
  return std::bind_front(&Greeter::greet,
                         std::make_shared<Greeter>(loop, std::move(accepted), limits, std::move(door)));
}

Result<std::unique_ptr<Listener>> listen_links(EventLoop& loop, const std::string& address, uint16_t port,
                                               Greeter::Accepted accepted, LinkLimits limits, Door door) {
  return listen_tcp(loop, {address, port}, link_greeter(loop, std::move(accepted), limits, std::move(door)));
}

std::unique_ptr<Dialer> make_dialer(EventLoop& loop, LinkLimits limits, CurrentTlsClient tls) {
  return std::make_unique<WebSocketDialer>(loop, limits, std::move(tls));
}

}  // namespace berth::net
