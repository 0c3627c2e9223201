#pragma once

#include <optional>

#include "base/time.hpp"
#include "model/allocation.hpp"

// When a failed allocation is replaced.
namespace berth::scheduler {

// Nothing if its policy is used up.
std::optional<Timestamp> reschedule_time(const Allocation& failed);

// The history that its replacement carries, with as much of the past as the policy needs.
RescheduleTracker tracker_after(const Allocation& failed, Timestamp now);

}  // namespace berth::scheduler
