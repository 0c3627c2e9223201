#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/allocation.hpp"
#include "model/desired_updates.hpp"
#include "model/evaluation.hpp"
#include "model/job_diff.hpp"

// What submitting a job would do.
namespace berth {

struct PlanAnnotations {
  Map<DesiredUpdates> desired_tg_updates;
  List<AllocationStub> preempted_allocs;
};
BOOST_DESCRIBE_STRUCT(PlanAnnotations, (), (desired_tg_updates, preempted_allocs))

struct JobPlanReply {
  uint64_t job_modify_index = 0;  // Of the job as it is now, or 0 if it is new.
  List<Evaluation> created_evals;
  std::optional<JobDiff> diff;
  PlanAnnotations annotations;
  Map<PlacementMetrics> failed_tg_allocs;
  std::optional<Timestamp> next_periodic_launch;
  std::string warnings;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(JobPlanReply, (),
                      (job_modify_index, created_evals, diff, annotations, failed_tg_allocs,
                       next_periodic_launch, warnings, index))

}  // namespace berth
