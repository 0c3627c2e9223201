#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace berth {

enum class DeploymentStatus { running, paused, successful, failed, cancelled };
BOOST_DESCRIBE_ENUM(DeploymentStatus, running, paused, successful, failed, cancelled)

// One group's part in a deployment.
struct DeploymentState {
  // Set by the scheduler.
  bool auto_revert = false;
  bool auto_promote = false;
  Duration progress_deadline{};
  int desired_canaries = 0;
  int desired_total = 0;
  StringList placed_canaries;

  // Kept by the server as allocations change.
  bool promoted = false;
  std::optional<Timestamp> require_progress_by;
  int placed_allocs = 0;
  int healthy_allocs = 0;
  int unhealthy_allocs = 0;

  bool operator==(const DeploymentState&) const = default;
};
BOOST_DESCRIBE_STRUCT(DeploymentState, (),
                      (auto_revert, auto_promote, progress_deadline, desired_canaries, desired_total,
                       placed_canaries, promoted, require_progress_by, placed_allocs, healthy_allocs,
                       unhealthy_allocs))

// The rollout of one version of a job.
struct Deployment {
  std::string id;
  std::string namespace_;
  std::string job_id;
  uint64_t job_version = 0;
  uint64_t job_modify_index = 0;
  uint64_t job_spec_modify_index = 0;
  uint64_t job_create_index = 0;
  bool is_multiregion = false;
  Map<DeploymentState> task_groups;
  DeploymentStatus status = DeploymentStatus::running;
  std::string status_description;
  int eval_priority = 0;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  bool operator==(const Deployment&) const = default;
};
BOOST_DESCRIBE_STRUCT(Deployment, (),
                      (id, namespace_, job_id, job_version, job_modify_index, job_spec_modify_index,
                       job_create_index, is_multiregion, task_groups, status, status_description,
                       eval_priority, create_index, modify_index, create_time, modify_time))
BERTH_FIELD(Deployment, create_time, .unix_nanos = true)
BERTH_FIELD(Deployment, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(Deployment);

inline bool is_active(const Deployment& deployment) {
  return deployment.status == DeploymentStatus::running || deployment.status == DeploymentStatus::paused;
}

inline bool awaits_promotion(const DeploymentState& group) {
  return group.desired_canaries > 0 && !group.promoted;
}

}  // namespace berth
