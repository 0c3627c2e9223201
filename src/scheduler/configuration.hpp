#pragma once

#include "model/scheduler_config.hpp"
#include "store/state.hpp"

namespace berth::scheduler {

// The cluster's configuration, with what the job's node pool overrides.
SchedulerConfig config_for(const Job& job, const store::State& state, SchedulerConfig cluster);

// Whether the job's type is one that may evict.
bool may_preempt(const Job& job, const SchedulerConfig& config);

}  // namespace berth::scheduler
