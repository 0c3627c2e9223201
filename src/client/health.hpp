#pragma once

#include <optional>

#include "client/alloc_state.hpp"

namespace berth::client {

// Judges the allocation by its tasks and its findings: for its deployment, or else for drains. A verdict is
// final until another deployment takes the allocation over. Returns when to look again if nothing else
// happens. Pure.
std::optional<Timestamp> watch_health(const Allocation& alloc, AllocState& state, const Situation& situation);

}  // namespace berth::client
