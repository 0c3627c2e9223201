#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "etcd/endpoint.hpp"
#include "net/event_loop.hpp"

namespace berth::etcd {

// gRPC calls to etcd, over one connection at a time. It is dialled for the first call that needs it. If there
// are several endpoints, a call that gets no answer moves the next to another.
class Connection {
 public:
  struct Call {
    std::string method;  // As in "KV/Range".
    std::string request;
    Duration patience = Duration::max();
    // For a stream. `ended` then gets no reply.
    std::function<void(const std::string& reply)> streamed;
    std::function<void(Result<std::string>)> ended;
  };

  virtual ~Connection() = default;

  // The subscription may be ended from inside the call's callbacks, and must be before the connection.
  virtual Subscription start(Call call) = 0;
};

std::unique_ptr<Connection> make_connection(net::EventLoop& loop, std::vector<Endpoint> endpoints);

}  // namespace berth::etcd
