#pragma once

#include <functional>

#include "client/check_status.hpp"
#include "client/offered_service.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

// Runs checks over the network: http, tcp and grpc.
class Prober {
 public:
  virtual ~Prober() = default;

  // One run, on a connection of its own. `done` runs once, later. The caller limits the time, by ending
  // the subscription, which it may also do from inside `done`.
  virtual Subscription probe(const OfferedCheck& check, std::function<void(CheckOutcome)> done) = 0;
};

}  // namespace berth::client
