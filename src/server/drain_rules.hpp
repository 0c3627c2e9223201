#pragma once

#include <string>
#include <vector>

#include "store/state.hpp"

// What a draining node does next. It follows from the state alone, so a drain goes on after a restart.
namespace berth::server {

struct DrainStep {
  std::vector<Ref<Allocation>> to_move;
  std::vector<Ref<Allocation>> to_surge;  // These serve until their replacements are healthy.
  std::string waits_for;  // Completes "The drain waits for". Empty while allocations are merely stopping.
  bool is_complete = false;
};

// Whether the node's drain was forced or has reached its deadline.
bool is_overdue(const DrainStrategy& strategy, Timestamp now);

// Services go first, at the pace of their `migrate` blocks, and batch jobs when they finish. System jobs and
// CSI plugins follow. An overdue drain moves everything at once, except a plugin whose volumes still need it.
DrainStep next_drain_step(const store::State& state, const Node& node, Timestamp now);

}  // namespace berth::server
