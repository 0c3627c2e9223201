#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/placement_metrics.hpp"

namespace berth {

enum class EvalStatus { pending, blocked, complete, failed, canceled };
BOOST_DESCRIBE_ENUM(EvalStatus, pending, blocked, complete, failed, canceled)

enum class Trigger {
  job_register,
  job_deregister,
  job_scaling,
  periodic_job,
  node_update,
  alloc_stop,
  alloc_failure,
  queued_allocs,
  deployment_watcher,
  rolling_update,
  node_drain,
  preemption,
  max_disconnect_timeout,
  reconnect,
};
BOOST_DESCRIBE_ENUM(Trigger, job_register, job_deregister, job_scaling, periodic_job, node_update, alloc_stop,
                    alloc_failure, queued_allocs, deployment_watcher, rolling_update, node_drain, preemption,
                    max_disconnect_timeout, reconnect)

// A stored request to compare one job with what runs, and the outcome.
struct Evaluation {
  std::string id;
  std::string namespace_;
  std::string job_id;
  int priority = 0;
  std::string type;
  Trigger triggered_by = Trigger::job_register;
  uint64_t job_modify_index = 0;
  std::string node_id;
  std::string deployment_id;
  EvalStatus status = EvalStatus::pending;
  std::string status_description;
  std::optional<Timestamp> wait_until;
  std::string next_eval;
  std::string previous_eval;
  std::string blocked_eval;
  Map<PlacementMetrics> failed_tg_allocs;
  Map<int> queued_allocations;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
};
BOOST_DESCRIBE_STRUCT(Evaluation, (),
                      (id, namespace_, job_id, priority, type, triggered_by, job_modify_index, node_id,
                       deployment_id, status, status_description, wait_until, next_eval, previous_eval,
                       blocked_eval, failed_tg_allocs, queued_allocations, create_index, modify_index,
                       create_time, modify_time))
BERTH_FIELD(Evaluation, wait_until, .omit_empty = true)
BERTH_FIELD(Evaluation, create_time, .unix_nanos = true)
BERTH_FIELD(Evaluation, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(Evaluation);

inline bool is_terminal(const Evaluation& eval) {
  return eval.status != EvalStatus::pending && eval.status != EvalStatus::blocked;
}

}  // namespace berth
