#pragma once

#include "scheduler/changes.hpp"
#include "scheduler/draft.hpp"
#include "scheduler/fit.hpp"
#include "scheduler/placer.hpp"

// Finding room for what reconciling asked for. Each returns how many of the `updates` it made.
namespace berth::scheduler {

int place_counted(const Context& context, ClusterRoom& room, Census& census, const TaskGroup& group,
                  const GroupChanges& changes, Draft& draft);

int place_per_node(const Context& context, ClusterRoom& room, const TaskGroup& group,
                   const GroupChanges& changes, Draft& draft);

}  // namespace berth::scheduler
