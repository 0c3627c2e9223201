#include "server/deployment_watcher.hpp"

#include "server/deployments.hpp"
#include "server/evaluations.hpp"
#include "server/rollout.hpp"

namespace berth::server {
namespace {

rollout::Verdict verdict_on(const Edit& edit, const Deployment& deployment, bool has_failures) {
  // Waiting for the deadline would only prolong the outage.
  if (const Ref<Allocation> gap = has_failures ? find_irreplaceable(edit.state(), deployment) : nullptr) {
    const auto group = deployment.task_groups.find(gap->task_group);
    return rollout::Fail{"Failed due to unhealthy allocations",
                         group != deployment.task_groups.end() && group->second.auto_revert};
  }
  return rollout::judge(counting_only_canaries(edit.state(), deployment), edit.now());
}

// Returns when to look again, if nothing else happens before.
std::optional<Timestamp> review(Edit& edit, const Deployment& deployment, bool has_failures) {
  const rollout::Verdict verdict = verdict_on(edit, deployment, has_failures);
  if (const auto* failure = std::get_if<rollout::Fail>(&verdict)) {
    const auto failed = fail_deployment(edit, deployment, failure->reason, failure->revert);
    BERTH_ASSERT(failed.ok());
    return std::nullopt;
  }
  if (has_failures) release_failed_allocations(edit, deployment);
  if (std::holds_alternative<rollout::Promote>(verdict)) {
    const auto promoted = promote_deployment(edit, deployment, {});
    BERTH_ASSERT(promoted.ok());
  }
  // Success waits for the scheduler, which may have yet to replace the old with promoted canaries.
  if (std::holds_alternative<rollout::Succeed>(verdict) &&
      !due_evaluation(edit.state(), store::owner_key(deployment))) {
    complete_deployment(edit, deployment);
  }
  const auto* wait = std::get_if<rollout::Wait>(&verdict);
  return wait == nullptr ? std::nullopt : wait->until;
}

}  // namespace

DeploymentWatcher::DeploymentWatcher(const Context& context)
    : context_(context), work_(context.executor, [this] { return step(); }) {
  for (const auto& [id, deployment] : context_.state().table<Deployment>().rows()) {
    if (is_active(*deployment)) look_at(id, true);
  }
}

void DeploymentWatcher::observe(const store::ChangeSet& changes) {
  for (const auto& [id, before, after] : changes.of<Deployment>()) {
    if (after) look_at(id, before && before->status == DeploymentStatus::paused);
  }
  for (const auto& [id, before, after] : changes.of<Allocation>()) {
    const bool failed = after && after->client_status == ClientStatus::failed;
    if (failed && after->desired_transition.reschedule != true) look_at(after->deployment_id, true);
  }
  for (const auto& [id, before, after] : changes.of<Evaluation>()) {
    if (after && is_terminal(*after)) look_at(after->deployment_id, false);
  }
}

void DeploymentWatcher::look_at(const std::string& deployment_id, bool has_failures) {
  if (deployment_id.empty()) return;
  to_review_[deployment_id] |= has_failures;
  work_.wake();
}

bool DeploymentWatcher::step() {
  if (to_review_.empty()) return false;
  const auto next = to_review_.extract(to_review_.begin());
  const std::string& id = next.key();
  deadlines_.erase(id);
  const Ref<Deployment> deployment = context_.state().find<Deployment>(id);
  if (!deployment || deployment->status != DeploymentStatus::running) return true;

  Edit edit(context_);
  if (const std::optional<Timestamp> until = review(edit, *deployment, next.mapped())) {
    deadlines_[id] = context_.executor.after(*until - edit.now(), [this, id] { look_at(id, false); });
  }
  edit.commit();
  return true;
}

}  // namespace berth::server
