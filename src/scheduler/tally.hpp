#pragma once

#include "model/desired_updates.hpp"
#include "scheduler/changes.hpp"

namespace berth::scheduler {

// Counts what is to be placed and updated. What is stopped or left alone shows only in the finished plan.
DesiredUpdates tally(const GroupChanges& changes);

}  // namespace berth::scheduler
