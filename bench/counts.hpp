#pragma once

#include <cstdint>

#include "base/json.hpp"

namespace berth::bench {

// Summed over a fleet.
struct Counts {
  int64_t connected = 0;  // Nodes that have had their assignments on the present link.
  int64_t vouched_for = 0;
  int64_t assigned = 0;  // Allocations that are to run.
  int64_t mounted = 0;
  int64_t unacknowledged = 0;
  int64_t links_lost = 0;
  Duration slowest_heartbeat{};
};
BOOST_DESCRIBE_STRUCT(Counts, (),
                      (connected, vouched_for, assigned, mounted, unacknowledged, links_lost,
                       slowest_heartbeat))

}  // namespace berth::bench
