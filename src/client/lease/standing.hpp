#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace berth::client {

// What the node's lease allows an allocation.
enum class LeaseStanding : uint8_t {
  held,       // Or it is not bound.
  lapsed,     // Nothing is mounted or started.
  given_up,   // And its tasks stop until there is a lease again.
  forfeited,  // Its volumes have been taken, so its tasks die at once.
};

struct LeaseTally {
  std::optional<Duration> time_left;  // While the lease binds an allocation.
  int64_t self_stops = 0;             // These two count allocations.
  int64_t freezes = 0;
  int64_t vouched_renewals = 0;
};

}  // namespace berth::client
