#include <algorithm>
#include <utility>
#include <variant>

#include "base/random.hpp"
#include "base/text.hpp"
#include "server/rollout.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

std::vector<Ref<Allocation>> allocations_in(const store::State& state, const Deployment& deployment) {
  std::vector<Ref<Allocation>> allocs = state.allocations_by_job().list(store::owner_key(deployment));
  std::erase_if(allocs, [&](const Ref<Allocation>& alloc) { return alloc->deployment_id != deployment.id; });
  return allocs;
}

// `state` follows "Deployment 065e1f3a of version 2".
Step rollout_step(const Deployment& deployment, std::string_view cause, Outlook outlook,
                  std::string_view state) {
  return {.about = about(deployment),
          .cause = cause,
          .outlook = outlook,
          .text = fmt::format("Deployment {} of version {} {}.", short_id(deployment.id),
                              deployment.job_version, state)};
}

Advice rollout_advice(std::string text, std::string_view verb, const Deployment& deployment) {
  return {std::move(text),
          command(fmt::format("deployment {}", verb), deployment.namespace_, {short_id(deployment.id)})};
}

bool needs_promotion(const Deployment& deployment) {
  bool is_manual = false;
  for (const auto& [name, group] : deployment.task_groups) {
    if (!awaits_promotion(group)) continue;
    if (!server::rollout::has_reached_goal(group)) return false;
    is_manual = is_manual || !group.auto_promote;
  }
  return is_manual;
}

Chain trace_newest_fault(Inquiry& inquiry, const Deployment& deployment) {
  std::vector<Ref<Allocation>> allocs = allocations_in(inquiry.state, deployment);
  std::erase_if(allocs, [](const Ref<Allocation>& alloc) { return health_of(*alloc) == true; });
  if (allocs.empty()) return {};
  const Ref<Allocation> newest = std::ranges::max(allocs, {}, [](const Ref<Allocation>& alloc) {
    return std::pair(health_of(*alloc).has_value(), alloc->create_index);
  });
  return is_terminal(*newest) ? trace_fault(inquiry, *newest) : trace(inquiry, *newest);
}

Chain trace_failed_rollout(Inquiry& inquiry, const Deployment& deployment) {
  Step step = rollout_step(deployment, "deployment_failed", Outlook::stuck,
                           fmt::format("has failed ({})", deployment.status_description));
  Chain causes = trace_newest_fault(inquiry, deployment);
  const Ref<Job> job = inquiry.state.find<Job>(store::owner_key(deployment));
  if (!job || job->version != deployment.job_version || job->create_index != deployment.job_create_index) {
    step.text += " The job has changed since.";
    return as_history(because(std::move(step), std::move(causes)));
  }
  step.next = "Nothing more of this version is rolled out.";
  for (const Ref<store::JobVersion>& version : inquiry.state.versions_of(*job)) {
    if (version->job->stable != true || version->job->version == job->version) continue;
    step.advice = {
        {"Go back to the last stable version.",
         command("job revert", deployment.namespace_, {*job->id, std::to_string(*version->job->version)})}};
    break;
  }
  if (step.advice.empty()) step.advice = {{"Put the cause right, and run a new version of the job."}};
  return because(std::move(step), causes.empty() ? trace_placement(inquiry, *job) : std::move(causes));
}

Chain trace_running_rollout(Inquiry& inquiry, const Deployment& deployment) {
  int healthy = 0;
  int wanted = 0;
  for (const auto& [name, group] : deployment.task_groups) {
    healthy += group.healthy_allocs;
    wanted += awaits_promotion(group) ? group.desired_canaries : group.desired_total;
  }
  Step step = rollout_step(deployment, "deployment_running", Outlook::waiting,
                           fmt::format("has {} of {} healthy", healthy, count_of(wanted, "allocation")));
  step.next = deadline_of(deployment, inquiry.now);

  std::vector<Ref<Allocation>> unproven = allocations_in(inquiry.state, deployment);
  std::erase_if(unproven, [](const Ref<Allocation>& alloc) {
    return health_of(*alloc) == true || alloc->desired_status != DesiredStatus::run ||
           !alloc->next_allocation.empty();
  });
  Chain causes = trace_worst(inquiry, unproven);
  const Ref<Job> job = inquiry.state.find<Job>(store::owner_key(deployment));
  if (job && !is_stuck(causes)) keep_worse(causes, trace_placement(inquiry, *job));
  return because(std::move(step), std::move(causes));
}

}  // namespace

std::string deadline_of(const Deployment& deployment, Timestamp now) {
  if (deployment.status != DeploymentStatus::running) return "";
  const server::rollout::Verdict verdict = server::rollout::judge(deployment, now);
  const auto* wait = std::get_if<server::rollout::Wait>(&verdict);
  if (wait == nullptr || !wait->until) return "";
  const bool reverts =
      std::ranges::any_of(deployment.task_groups, [](const auto& group) { return group.second.auto_revert; });
  return fmt::format("Without progress, the deployment fails {}{}.", due(*wait->until, now),
                     reverts ? " and the job goes back to its last stable version" : "");
}

Chain trace(Inquiry& inquiry, const Deployment& deployment) {
  if (deployment.status == DeploymentStatus::successful) return {};
  if (deployment.status == DeploymentStatus::failed) return trace_failed_rollout(inquiry, deployment);
  if (deployment.status == DeploymentStatus::cancelled) {
    return {rollout_step(deployment, "deployment_cancelled", Outlook::ok,
                         fmt::format("is over ({})", deployment.status_description))};
  }
  if (deployment.status == DeploymentStatus::paused) {
    Step step = rollout_step(deployment, "deployment_paused", Outlook::waiting, "is paused");
    step.next = "Nothing more is rolled out until it is resumed.";
    step.advice = {rollout_advice("Resume it.", "resume", deployment)};
    return {std::move(step)};
  }
  if (!needs_promotion(deployment)) return trace_running_rollout(inquiry, deployment);
  Step step = rollout_step(deployment, "needs_promotion", Outlook::waiting, "has healthy canaries");
  step.next = "Nothing more is rolled out until they are promoted.";
  step.advice = {rollout_advice("Promote them.", "promote", deployment),
                 rollout_advice("Or give the version up.", "fail", deployment)};
  return {std::move(step)};
}

}  // namespace berth::why
