#pragma once

#include <functional>
#include <vector>

#include "client/dependencies.hpp"
#include "client/local_store.hpp"

namespace berth::client {

// Asks all of the node's vouchers at once.
class VouchRound {
 public:
  // `done` runs once, later, as soon as it is known whether a majority has vouched. It may destroy the round.
  VouchRound(const Dependencies& dependencies, const Identity& identity, LeaseOffer offer,
             std::function<void(bool is_vouched)> done);

 private:
  void count(bool has_vouched);

  LeaseOffer offer_;
  std::function<void(bool)> done_;
  size_t answers_ = 0;
  size_t vouches_ = 0;
  std::vector<Subscription> calls_;
};

}  // namespace berth::client
