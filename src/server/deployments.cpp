#include "server/deployments.hpp"

#include <algorithm>

#include "scheduler/reschedule.hpp"
#include "server/allocations.hpp"
#include "server/bookkeeping.hpp"
#include "server/evaluations.hpp"
#include "server/jobs.hpp"
#include "server/rollout.hpp"

namespace berth::server {
namespace {

Status check_active(const Deployment& deployment) {
  if (is_active(deployment)) return {};
  return invalid("deployment {} has already ended as {}", short_id(deployment.id),
                 to_string(deployment.status));
}

std::string describe_running(const Deployment& deployment) {
  for (const auto& [name, group] : deployment.task_groups) {
    if (awaits_promotion(group) && !group.auto_promote)
      return "Deployment is running but requires manual promotion";
  }
  for (const auto& [name, group] : deployment.task_groups) {
    if (awaits_promotion(group)) return "Deployment is running pending automatic promotion";
  }
  return "Deployment is running";
}

DeploymentReply evaluate(Edit& edit, const Deployment& deployment) {
  DeploymentReply reply{.deployment_modify_index = edit.index(), .index = edit.index()};
  if (const Ref<Job> job = edit.state().find<Job>(store::owner_key(deployment))) {
    Evaluation eval = draft_evaluation(edit, *job, Trigger::deployment_watcher);
    eval.deployment_id = deployment.id;
    reply.eval_id = ensure_evaluation(edit, std::move(eval));
    reply.eval_create_index = edit.index();
  }
  return reply;
}

// Returns the version that the job went back to, and adds to `reason` what happened.
std::optional<uint64_t> roll_back(Edit& edit, const Job& job, std::string& reason) {
  for (const Ref<store::JobVersion>& version : history_of(edit.state(), job, edit.settings())) {
    const Job& earlier = *version->job;
    if (!*earlier.stable) continue;
    if (same_spec(earlier, job)) {
      reason += fmt::format(" - not rolling back, since stable version {} is the same job", *earlier.version);
      return std::nullopt;
    }
    reason += fmt::format(" - rolling back to job version {}", *earlier.version);
    // It has proved itself already, so it needs no canaries and nobody's promotion.
    const Ref<Job> restored = add_version(edit, earlier, version->submission);
    const auto marked = set_stability(edit, *restored, *restored->version, true);
    BERTH_ASSERT(marked.ok());
    return earlier.version;
  }
  reason += " - no stable job version to auto revert to";
  return std::nullopt;
}

void make_canaries_ordinary(Edit& edit, const DeploymentState& group) {
  for (const std::string& id : group.placed_canaries) {
    const Ref<Allocation> stored = edit.state().find<Allocation>(id);
    if (!stored || !is_canary(*stored) || is_terminal(*stored)) continue;
    Allocation promoted = *stored;
    promoted.deployment_status->canary = false;
    promoted.deployment_status->modify_index = edit.index();
    edit.put(std::move(promoted));
  }
}

Status record_verdicts(Edit& edit, const Deployment& deployment, const std::vector<std::string>& ids,
                       bool healthy) {
  for (const std::string& id : ids) {
    const Ref<Allocation> stored = edit.state().find<Allocation>(id);
    if (!stored || stored->deployment_id != deployment.id) {
      return invalid("allocation {} is not part of deployment {}", quote(id), short_id(deployment.id));
    }
    Allocation judged = *stored;
    set_health(edit, judged, healthy);
    edit.put(std::move(judged));
  }
  return {};
}

}  // namespace

Result<DeploymentReply> promote_deployment(Edit& edit, Deployment deployment,
                                           const std::vector<std::string>& groups) {
  if (Status active = check_active(deployment); !active) return active.error();
  for (const std::string& name : groups) {
    if (!deployment.task_groups.contains(name)) return invalid("the deployment has no group {}", quote(name));
  }
  const Deployment judged = counting_only_canaries(edit.state(), deployment);
  bool any = false;
  for (auto& [name, group] : deployment.task_groups) {
    const bool chosen = groups.empty() || std::ranges::find(groups, name) != groups.end();
    if (!chosen || !awaits_promotion(group)) continue;
    if (const DeploymentState& trial = judged.task_groups.at(name); !rollout::has_reached_goal(trial)) {
      return invalid("group {} has only {} of its {} canaries healthy", quote(name), trial.healthy_allocs,
                     group.desired_canaries);
    }
    any = true;
    group.promoted = true;
    renew_progress_deadline(group, edit.now());
    make_canaries_ordinary(edit, group);
  }
  if (!any) return invalid("the deployment has no canaries to promote");
  if (deployment.status == DeploymentStatus::running)
    deployment.status_description = describe_running(deployment);
  return evaluate(edit, *edit.put(std::move(deployment)));
}

Result<DeploymentReply> pause_deployment(Edit& edit, Deployment deployment, bool pause) {
  if (Status active = check_active(deployment); !active) return active.error();
  for (auto& [name, group] : deployment.task_groups) {
    // Time spent paused is not time without progress.
    if (deployment.status == DeploymentStatus::paused && group.require_progress_by) {
      renew_progress_deadline(group, edit.now());
    }
  }
  deployment.status = pause ? DeploymentStatus::paused : DeploymentStatus::running;
  deployment.status_description = pause ? "Deployment is paused" : describe_running(deployment);
  const Ref<Deployment> stored = edit.put(std::move(deployment));
  if (pause) return DeploymentReply{.deployment_modify_index = edit.index(), .index = edit.index()};
  return evaluate(edit, *stored);
}

Result<DeploymentReply> fail_deployment(Edit& edit, Deployment deployment, std::string reason, bool revert) {
  if (Status active = check_active(deployment); !active) return active.error();
  const Ref<Job> job = current_job_of(edit.state(), deployment);
  const std::optional<uint64_t> reverted = revert && job ? roll_back(edit, *job, reason) : std::nullopt;
  deployment.status = DeploymentStatus::failed;
  deployment.status_description = std::move(reason);
  DeploymentReply reply = evaluate(edit, *edit.put(std::move(deployment)));
  reply.reverted_job_version = reverted;
  return reply;
}

Result<DeploymentReply> judge_allocations(Edit& edit, const Deployment& deployment,
                                          const std::vector<std::string>& healthy,
                                          const std::vector<std::string>& unhealthy) {
  Status recorded = check_active(deployment);
  if (recorded && healthy.empty() && unhealthy.empty()) recorded = invalid("name at least one allocation");
  if (recorded) recorded = record_verdicts(edit, deployment, healthy, true);
  if (recorded) recorded = record_verdicts(edit, deployment, unhealthy, false);
  if (!recorded) return recorded.error();
  if (unhealthy.empty()) return evaluate(edit, deployment);
  return fail_deployment(edit, deployment, "Failed due to unhealthy allocations",
                         reverts_on_failure(deployment));
}

void complete_deployment(Edit& edit, Deployment deployment) {
  if (const Ref<Job> job = current_job_of(edit.state(), deployment)) {
    const auto marked = set_stability(edit, *job, *job->version, true);
    BERTH_ASSERT(marked.ok());
  }
  deployment.status = DeploymentStatus::successful;
  deployment.status_description = "Deployment completed successfully";
  edit.put(std::move(deployment));
}

void cancel_deployment(Edit& edit, Deployment deployment, std::string reason) {
  deployment.status = DeploymentStatus::cancelled;
  deployment.status_description = std::move(reason);
  edit.put(std::move(deployment));
}

void release_failed_allocations(Edit& edit, const Deployment& deployment) {
  bool any = false;
  for (const Ref<Allocation>& alloc : edit.state().allocations_by_job().list(store::owner_key(deployment))) {
    if (alloc->deployment_id != deployment.id || alloc->client_status != ClientStatus::failed ||
        alloc->desired_transition.reschedule == true) {
      continue;
    }
    Allocation released = *alloc;
    released.desired_transition.reschedule = true;
    edit.put_quietly(std::move(released));
    any = true;
  }
  if (any) evaluate(edit, deployment);
}

Deployment counting_only_canaries(const store::State& state, Deployment deployment) {
  const auto is_healthy = [&state](const std::string& id) {
    const Ref<Allocation> alloc = state.find<Allocation>(id);
    // One that has come back may yet lose to its stand-in, which is listed too.
    return alloc && counts_as_healthy(*alloc) && !alloc->disconnected_at;
  };
  for (auto& [name, group] : deployment.task_groups) {
    if (!awaits_promotion(group)) continue;
    group.healthy_allocs = static_cast<int>(std::ranges::count_if(group.placed_canaries, is_healthy));
  }
  return deployment;
}

Ref<Allocation> find_irreplaceable(const store::State& state, const Deployment& deployment) {
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::owner_key(deployment))) {
    const bool leaves_gap = alloc->deployment_id == deployment.id &&
                            alloc->client_status == ClientStatus::failed &&
                            alloc->desired_status == DesiredStatus::run && alloc->next_allocation.empty();
    if (leaves_gap && (runs_on_every_node(*alloc->job) || !scheduler::reschedule_time(*alloc))) return alloc;
  }
  return nullptr;
}

bool reverts_on_failure(const Deployment& deployment) {
  return std::ranges::any_of(deployment.task_groups,
                             [](const auto& group) { return group.second.auto_revert; });
}

Ref<Job> current_job_of(const store::State& state, const Deployment& deployment) {
  Ref<Job> job = state.find<Job>(store::owner_key(deployment));
  const bool current =
      job && job->create_index == deployment.job_create_index && job->version == deployment.job_version;
  return current ? job : nullptr;
}

}  // namespace berth::server
