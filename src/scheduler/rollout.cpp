#include "scheduler/rollout.hpp"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

namespace berth::scheduler {
namespace {

const DeploymentState* part_of(const Deployment* deployment, std::string_view group) {
  if (deployment == nullptr) return nullptr;
  const auto found = deployment->task_groups.find(group);
  return found == deployment->task_groups.end() ? nullptr : &found->second;
}

std::string opening_description(const Map<DeploymentState>& groups) {
  bool has_canaries = false;
  bool is_automatic = true;
  for (const auto& [name, group] : groups) {
    if (!awaits_promotion(group)) continue;
    has_canaries = true;
    is_automatic = is_automatic && group.auto_promote;
  }
  if (!has_canaries) return "Deployment is running";
  return is_automatic ? "Deployment is running pending automatic promotion"
                      : "Deployment is running but requires manual promotion";
}

}  // namespace

Rollout::Rollout(const Job& job, const TaskGroup& group, const Deployment* deployment)
    : deployment_(deployment), state_(part_of(deployment, *group.name)), is_stable_(job.stable == true) {
  if (!runs_to_completion(job) && group.update && *group.update->max_parallel > 0) strategy_ = &*group.update;
}

bool Rollout::includes(const Allocation& alloc) const {
  return deployment_ != nullptr && alloc.deployment_id == deployment_->id;
}

int Rollout::canaries_awaited(int if_new) const {
  if (deployment_ == nullptr) return is_stable_ ? 0 : if_new;
  return state_ != nullptr && awaits_promotion(*state_) ? state_->desired_canaries : 0;
}

bool Rollout::withholds(const Allocation& failed) const {
  if (!includes(failed) || failed.client_status != ClientStatus::failed) return false;
  return has_failed() || (is_active(*deployment_) && !failed.desired_transition.reschedule.value_or(false));
}

int Rollout::update_limit(const Allocations& allocations, int starting) const {
  if (strategy_ == nullptr) return std::numeric_limits<int>::max();
  if (is_paused() || has_failed()) return 0;
  int limit = *strategy_->max_parallel - starting;
  if (deployment_ != nullptr && is_active(*deployment_)) {
    for (const Ref<Allocation>& alloc : allocations) {
      if (!includes(*alloc)) continue;
      const std::optional<bool> healthy = health_of(*alloc);
      if (healthy == false) return 0;
      if (!healthy || has_ended(*alloc)) --limit;
    }
  }
  return std::max(limit, 0);
}

std::optional<DeploymentState> Rollout::with_goals(int total, int canaries) const {
  if (strategy_ == nullptr || (deployment_ != nullptr && !is_active(*deployment_))) return std::nullopt;
  if (state_ == nullptr && total == 0) return std::nullopt;
  DeploymentState state{.auto_revert = *strategy_->auto_revert,
                        .auto_promote = *strategy_->auto_promote,
                        .progress_deadline = *strategy_->progress_deadline};
  if (state_ != nullptr) state = *state_;
  state.desired_total = total;
  if (!state.promoted) state.desired_canaries = canaries;
  return state;
}

bool is_current(const Deployment& deployment, const Job& job) {
  return deployment.job_create_index == job.create_index && deployment.job_version == job.version;
}

bool is_on_trial(const Allocation& alloc, const Deployment* its_deployment) {
  if (!is_canary(alloc) || its_deployment == nullptr || its_deployment->id != alloc.deployment_id)
    return false;
  const DeploymentState* state = part_of(its_deployment, alloc.task_group);
  return state != nullptr && awaits_promotion(*state);
}

Deployment new_deployment(const Job& job, const Evaluation& eval, Map<DeploymentState> groups,
                          Random& random) {
  std::string description = opening_description(groups);
  return {.id = random.uuid(),
          .namespace_ = *job.namespace_,
          .job_id = *job.id,
          .job_version = *job.version,
          .job_modify_index = *job.modify_index,
          .job_spec_modify_index = *job.job_modify_index,
          .job_create_index = *job.create_index,
          .task_groups = std::move(groups),
          .status_description = std::move(description),
          .eval_priority = eval.priority};
}

}  // namespace berth::scheduler
