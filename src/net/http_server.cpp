#include "net/http_server.hpp"

#include <unordered_map>
#include <utility>

#include "base/values.hpp"
#include "net/http_connection.hpp"
#include "net/tcp.hpp"

namespace berth::net {
namespace {

// A refusal holds a descriptor until it has been read. Beyond this many, callers are just cut off.
constexpr size_t max_pending_refusals = 256;

class HttpServer final : public Listener {
 public:
  HttpServer(Executor& executor, Handler handler, HttpLimits limits)
      : site_(share(HttpSite{executor, std::move(handler), limits,
                             [this](HttpConnection& connection) { forget(connection); }})) {}

  ~HttpServer() override {
    const Connections served = std::exchange(served_, {});
    const Connections refused = std::exchange(refused_, {});
    for (const Connections* connections : {&served, &refused}) {
      for (const auto& [key, connection] : *connections) {
        connection->drop();
      }
    }
  }

  template <class Address, class Listen>
  Status listen(Listen listen_on, EventLoop& loop, const Address& address) {
    auto socket =
        listen_on(loop, address, [this](std::unique_ptr<Stream> stream) { admit(std::move(stream)); });
    if (!socket) return socket.error();
    socket_ = std::move(*socket);
    return {};
  }

  uint16_t port() const override { return socket_->port(); }

 private:
  using Connections = std::unordered_map<const HttpConnection*, std::shared_ptr<HttpConnection>>;

  void admit(std::unique_ptr<Stream> stream) {
    const HttpLimits& limits = site_->limits;
    if (limits.door) stream = limits.door(std::move(stream));
    if (!stream) return;
    const auto connection = std::make_shared<HttpConnection>(site_, std::move(stream));
    if (served_.size() >= limits.connections) {
      return refuse(connection, 503,
                    fmt::format("the agent has its limit of {} connections", limits.connections));
    }
    size_t& from_peer = served_by_peer_[connection->peer_host()];
    if (limits.connections_per_peer != 0 && from_peer >= limits.connections_per_peer) {
      return refuse(connection, 429, fmt::format("your address has its limit of {} connections", from_peer));
    }
    ++from_peer;
    served_.emplace(connection.get(), connection);
    connection->serve();
  }

  void refuse(const std::shared_ptr<HttpConnection>& connection, int status, const std::string& reason) {
    if (refused_.size() >= max_pending_refusals) return;
    refused_.emplace(connection.get(), connection);
    connection->refuse(status, reason);
  }

  void forget(const HttpConnection& connection) {
    refused_.erase(&connection);
    if (served_.erase(&connection) != 0 && --served_by_peer_[connection.peer_host()] == 0) {
      served_by_peer_.erase(connection.peer_host());
    }
  }

  std::shared_ptr<const HttpSite> site_;
  Connections served_;
  Connections refused_;
  std::unordered_map<std::string, size_t> served_by_peer_;
  std::unique_ptr<Listener> socket_;
};

}  // namespace

Result<std::unique_ptr<Listener>> listen_http(EventLoop& loop, const std::string& address, uint16_t port,
                                              Handler handler, HttpLimits limits) {
  auto server = std::make_unique<HttpServer>(loop, std::move(handler), limits);
  if (const Status listening = server->listen(listen_tcp, loop, HostPort{address, port}); !listening)
    return listening.error();
  return server;
}

Result<std::unique_ptr<Listener>> listen_http_unix(EventLoop& loop, const std::string& path, Handler handler,
                                                   HttpLimits limits) {
  auto server = std::make_unique<HttpServer>(loop, std::move(handler), limits);
  if (const Status listening = server->listen(listen_unix, loop, path); !listening) return listening.error();
  return server;
}

}  // namespace berth::net
