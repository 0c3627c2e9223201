#include "server/rollout.hpp"

#include <algorithm>

namespace berth::server::rollout {

bool has_reached_goal(const DeploymentState& group) {
  return group.healthy_allocs >= (awaits_promotion(group) ? group.desired_canaries : group.desired_total);
}

Verdict judge(const Deployment& deployment, Timestamp now) {
  Wait wait;
  bool complete = true;
  bool has_canaries = false;
  bool promotable = true;
  for (const auto& [name, group] : deployment.task_groups) {
    const bool reached = has_reached_goal(group);
    if (awaits_promotion(group)) {
      has_canaries = true;
      promotable = promotable && reached && group.auto_promote;
    }
    if (reached) continue;
    complete = false;
    // With a deadline, failed allocations are retried until it passes. Without one, the first decides.
    if (group.progress_deadline == 0s && group.unhealthy_allocs > 0) {
      return Fail{"Failed due to unhealthy allocations", group.auto_revert};
    }
    if (!group.require_progress_by) continue;
    if (*group.require_progress_by <= now) return Fail{"Failed due to progress deadline", group.auto_revert};
    wait.until = std::min(wait.until.value_or(Timestamp::max()), *group.require_progress_by);
  }
  if (has_canaries && promotable) return Promote{};
  if (!has_canaries && complete) return Succeed{};
  return wait;
}

}  // namespace berth::server::rollout
