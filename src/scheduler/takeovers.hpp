#pragma once

#include <set>
#include <string_view>

#include "scheduler/changes.hpp"
#include "scheduler/draft.hpp"
#include "scheduler/reconcile.hpp"

// A successor is placed while its incumbent goes on serving: to pull its images first, or to become healthy
// first. Reconciling sees the pair as one allocation, the successor, so it need know nothing of this.
namespace berth::scheduler {

// Stops each incumbent whose successor is ready, and each successor that is no longer wanted. Returns the
// group's allocations with their new values.
Allocations advance_takeovers(const Situation& situation, const TaskGroup& group, Allocations allocations,
                              Draft& draft);

// Those to reconcile. One that a drain wants to surge is shown as if it had been moved away already.
Allocations contenders_among(const Allocations& allocations);

// The IDs of those that a surge has given a successor.
std::set<std::string_view> outgoing_among(const Allocations& allocations);

// Turns what reconciling made of the contenders into changes to the real allocations.
void arrange_takeovers(const Situation& situation, const TaskGroup& group, const Allocations& allocations,
                       GroupChanges& changes);

}  // namespace berth::scheduler
