#pragma once

#include <memory>
#include <vector>

#include "runtime/exchange.hpp"

namespace berth::client {

// Requests for a server that has been greeted and has yet to answer.
class HeldRequests {
 public:
  bool has_room() const { return held_.size() < most_held; }
  void hold(Request request, std::shared_ptr<Responder> responder);

  // In the order of their arrival. A request whose caller has left is dropped, since it may be a write.
  void release_to(const Handler& handler);

 private:
  static constexpr size_t most_held = 256;

  struct Held {
    Request request;
    std::shared_ptr<Responder> responder;
    std::shared_ptr<bool> is_abandoned;
  };

  std::vector<Held> held_;
};

}  // namespace berth::client
