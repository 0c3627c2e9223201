#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/random.hpp"
#include "model/desired_updates.hpp"
#include "model/scheduler_config.hpp"
#include "store/state.hpp"

namespace berth::scheduler {

// What one evaluation wants changed. The server commits all of it in one change set, against the
// state that it was made from, and sets every index and every create and modify time.
struct Plan {
  // New allocations and new values of existing ones, each ID once.
  std::vector<Allocation> allocations;
  // New values of other jobs' allocations, which are evicted to make room. Each names its preemptor.
  std::vector<Allocation> preempted;
  // At most one new deployment, and new values of existing ones. The server counts their placed,
  // healthy and unhealthy allocations, and decides when they succeed, fail or are promoted.
  std::vector<Deployment> deployments;
  // Pending, with a `wait_until`: delayed reschedules and staggered steps.
  std::vector<Evaluation> follow_ups;
  // Why groups could not be placed. If there are any, the server keeps a blocked evaluation.
  Map<PlacementMetrics> failures;
  // For each group of the job, how many allocations wait for room.
  Map<int> queued;
  // For each group that should run, what was to be placed and updated. Only `job plan` reads it.
  Map<DesiredUpdates> intents;
};

struct Context {
  const store::State& state;
  SchedulerConfig config;
  Timestamp now;
  Random& random;
};

// Compares the evaluation's job (which may be stopped or purged) with its allocations.
// The same inputs and seed give the same plan.
Plan schedule(const Context& context, const Evaluation& eval);

// Whether a change to CSI volumes, claims or attachments could let `job` be placed.
bool uses_csi(const Job& job);

// Whether a change on this node could let `job` be placed there: datacenter, pool, drivers and
// constraints allow at least one of its groups. Free room is not looked at.
bool could_run_on(const Job& job, const Node& node);

}  // namespace berth::scheduler
