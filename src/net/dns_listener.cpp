#include "net/dns_listener.hpp"

#include <array>
#include <map>
#include <utility>

#include "net/tcp.hpp"
#include "net/udp.hpp"

namespace berth::net {
namespace {

constexpr size_t length_bytes = 2;
constexpr size_t largest_query = 4096;

// Each message follows its length. Queries are answered one at a time, in order.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Executor& executor, std::unique_ptr<Stream> stream, DnsHandler handler, Duration query_time,
             std::function<void()> closed)
      : executor_(executor),
        stream_(std::move(stream)),
        handler_(std::move(handler)),
        query_time_(query_time),
        closed_(std::move(closed)) {}

  void await_query() {
    deadline_ = executor_.after(query_time_, [this] { close(); });
    take_query();
  }

  void close() {
    const auto self = shared_from_this();
    deadline_ = {};
    stream_->close();
    if (closed_) std::exchange(closed_, nullptr)();
  }

 private:
  void take_query() {
    if (received_.size() < length_bytes) return read();
    const size_t length = static_cast<uint8_t>(received_[0]) << 8 | static_cast<uint8_t>(received_[1]);
    if (length > largest_query) return close();
    if (received_.size() < length_bytes + length) return read();
    const std::string query = received_.substr(length_bytes, length);
    received_.erase(0, length_bytes + length);
    handler_(query, true, [self = shared_from_this()](const std::string& reply) { self->send(reply); });
  }

  void read() {
    stream_->read_some(buffer_, [self = shared_from_this()](std::error_code error, size_t bytes) {
      if (error || bytes == 0 || !self->closed_) return self->close();
      self->received_.append(self->buffer_.data(), bytes);
      self->take_query();
    });
  }

  void send(const std::string& reply) {
    if (reply.empty() || !closed_) return close();
    unsent_ = std::string{static_cast<char>(reply.size() >> 8), static_cast<char>(reply.size())} + reply;
    write();
  }

  void write() {
    stream_->write_some({unsent_}, [self = shared_from_this()](std::error_code error, size_t bytes) {
      if (error || !self->closed_) return self->close();
      self->unsent_.erase(0, bytes).empty() ? self->await_query() : self->write();
    });
  }

  Executor& executor_;
  std::unique_ptr<Stream> stream_;
  DnsHandler handler_;
  Duration query_time_;
  std::function<void()> closed_;  // Null once it has run.
  std::array<char, 1024> buffer_{};
  std::string received_;
  std::string unsent_;
  Subscription deadline_;
};

class DnsListener final : public Listener {
 public:
  DnsListener(EventLoop& loop, DnsHandler handler, DnsLimits limits)
      : loop_(loop), handler_(std::move(handler)), limits_(limits) {}

  ~DnsListener() override {
    for (const auto& [number, connection] : std::exchange(connections_, {})) {
      connection->close();
    }
  }

  Status listen(const HostPort& address) {
    auto tcp =
        listen_tcp(loop_, address, [this](std::unique_ptr<Stream> stream) { admit(std::move(stream)); });
    if (!tcp) return tcp.error();
    tcp_ = std::move(*tcp);
    auto udp = listen_udp(loop_, {address.host, port()}, std::bind_front(&DnsListener::receive, this));
    if (!udp) return udp.error();
    udp_ = std::move(*udp);
    return {};
  }

  uint16_t port() const override { return tcp_->port(); }

 private:
  void receive(std::string_view datagram, std::function<void(std::string)> send) {
    handler_(datagram, false, [send = std::move(send)](std::string reply) {
      if (!reply.empty()) send(std::move(reply));
    });
  }

  void admit(std::unique_ptr<Stream> stream) {
    if (connections_.size() >= limits_.connections) connections_.begin()->second->close();
    const uint64_t number = ++last_number_;
    const auto connection =
        std::make_shared<Connection>(loop_, std::move(stream), handler_, limits_.query_time,
                                     [this, number] { connections_.erase(number); });
    connections_.emplace(number, connection);
    connection->await_query();
  }

  EventLoop& loop_;
  DnsHandler handler_;
  DnsLimits limits_;
  uint64_t last_number_ = 0;
  std::map<uint64_t, std::shared_ptr<Connection>> connections_;
  std::unique_ptr<Listener> tcp_;
  std::unique_ptr<Listener> udp_;
};

}  // namespace

Result<std::unique_ptr<Listener>> listen_dns(EventLoop& loop, const HostPort& address, DnsHandler handler,
                                             DnsLimits limits) {
  auto listener = std::make_unique<DnsListener>(loop, std::move(handler), limits);
  if (const Status listening = listener->listen(address); !listening) return listening.error();
  return listener;
}

}  // namespace berth::net
