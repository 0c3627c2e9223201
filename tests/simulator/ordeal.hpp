#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "chronicle.hpp"

namespace berth::sim {

enum class Course : uint8_t {
  cluster,    // Three servers and five clients.
  single,     // One server, and two to four clients.
  unleased,   // The same, with clients of a release that has no leases.
  restoring,  // One server that is restored from old snapshots.
};
BOOST_DESCRIBE_ENUM(Course, cluster, single, unleased, restoring)

struct Outcome {
  std::vector<std::string> violations;
  Duration simulated{};
  Duration longest_wait{};  // For the healed cluster to converge or to clear up.
  Tally tally;
};
BOOST_DESCRIBE_STRUCT(Outcome, (), (violations, simulated, longest_wait, tally))

inline constexpr Duration least_time_under_faults = 2min;
// A plugin's call from before the healing may take half of this.
inline constexpr Duration time_to_converge = 10min;

// One run: users and faults, and then healing. The seed decides all of it. `reader` gets the trace, with the
// agents' logs.
Outcome run_ordeal(Course course, uint64_t seed, const Chronicle::Reader& reader = nullptr);

}  // namespace berth::sim
