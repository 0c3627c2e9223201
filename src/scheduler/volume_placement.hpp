#pragma once

#include "base/result.hpp"
#include "store/state.hpp"

namespace berth::scheduler {

// The node for a new dynamic host volume: the one that it names, or else the one with the fewest volumes
// among those that suit it. The error says what ruled the nodes out.
Result<Ref<Node>> place_volume(const store::State& state, const HostVolume& volume,
                               const std::string& region);

}  // namespace berth::scheduler
