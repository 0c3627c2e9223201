#include "scheduler/tally.hpp"

#include <algorithm>

namespace berth::scheduler {
namespace {

bool moves(const Placement& placement) {
  const Ref<Allocation>& previous = placement.previous;
  return previous && !has_ended(*previous) &&
         (previous->desired_transition.migrate == true || previous->desired_transition.surge == true);
}

}  // namespace

DesiredUpdates tally(const GroupChanges& changes) {
  DesiredUpdates counts{
      .in_place_update = std::ssize(changes.in_place),
      .destructive_update = std::min<int64_t>(std::ssize(changes.updates), changes.update_limit),
      .reschedule_later = std::ssize(changes.postponed)};
  for (const Placement& placement : changes.placements) {
    if (placement.is_reschedule) ++counts.reschedule_now;
    if (placement.is_canary) {
      ++counts.canary;
    } else {
      ++(moves(placement) ? counts.migrate : counts.place);
    }
  }
  return counts;
}

}  // namespace berth::scheduler
