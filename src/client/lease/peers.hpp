#pragma once

#include <functional>

#include "model/lease.hpp"
#include "runtime/exchange.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

// The HTTP ports of the other clients.
class Peers {
 public:
  virtual ~Peers() = default;

  // `done` runs once, later and within `timeout`, unless the subscription ends first.
  virtual Subscription ask(const Peer& peer, Request request, Duration timeout,
                           std::function<void(Result<Response>)> done) = 0;
};

}  // namespace berth::client
