#include "server/evaluations.hpp"

#include <algorithm>

#include "scheduler/scheduler.hpp"
#include "server/bookkeeping.hpp"
#include "server/scheduler_config.hpp"

namespace berth::server {
namespace {

void cancel(Edit& edit, Evaluation eval, std::string why) {
  eval.status = EvalStatus::canceled;
  eval.status_description = std::move(why);
  edit.put(std::move(eval));
}

// An update must end even if nothing of it can be placed. A job that is new may wait for room
// indefinitely, so its clock starts at its first placement.
void start_clock_of_update(Edit& edit, Deployment& deployment) {
  const auto& allocs = edit.state().allocations_by_job().of(store::owner_key(deployment));
  if (std::ranges::all_of(allocs, [](const Ref<Allocation>& alloc) { return is_terminal(*alloc); })) return;
  for (auto& [name, group] : deployment.task_groups) {
    renew_progress_deadline(group, edit.now());
  }
}

void record_queued(Edit& edit, const std::string& job_key, const Map<int>& queued) {
  const Ref<JobSummary> stored = edit.state().find<JobSummary>(job_key);
  if (!stored) return;
  JobSummary summary = *stored;
  for (auto& [name, group] : summary.summary) {
    const auto count = queued.find(name);
    group.queued = count == queued.end() ? 0 : count->second;
  }
  if (summary != *stored) edit.put(std::move(summary));
}

// Left open, it would keep a job that has finished from being dead.
bool is_spent_timeout(const store::State& state, const Evaluation& eval) {
  if (eval.triggered_by != Trigger::max_disconnect_timeout) return false;
  return std::ranges::none_of(state.allocations_by_job().of(store::owner_key(eval)),
                              [&](const Ref<Allocation>& alloc) {
                                return alloc->client_status == ClientStatus::unknown ||
                                       (alloc->followup_eval_id == eval.id && alloc->next_allocation.empty());
                              });
}

// A job has at most one blocked evaluation, and a stopped job has no open ones.
void cancel_superseded(Edit& edit, const Evaluation& current) {
  const std::string key = store::owner_key(current);
  const Ref<Job> job = edit.state().find<Job>(key);
  const bool stopped = !job || is_stopped(*job);
  for (const Ref<Evaluation>& other : edit.state().open_evaluations_by_job().list(key)) {
    if (other->id == current.id) continue;
    if (other->status == EvalStatus::blocked) {
      cancel(edit, *other, fmt::format("superseded by evaluation {}", short_id(current.id)));
    } else if (stopped && other->wait_until) {
      cancel(edit, *other, "the job was stopped");
    } else if (is_spent_timeout(edit.state(), *other)) {
      cancel(edit, *other, "no allocation is disconnected any more");
    }
  }
}

std::string block_after(Edit& edit, const Evaluation& eval) {
  Evaluation blocked = eval;
  blocked.id = edit.new_id();
  blocked.triggered_by = Trigger::queued_allocs;
  blocked.status = EvalStatus::blocked;
  blocked.status_description = "waits for a node that can take the remaining allocations";
  blocked.previous_eval = eval.id;
  blocked.wait_until.reset();
  blocked.create_index = 0;
  blocked.create_time = {};
  return edit.put(std::move(blocked))->id;
}

void record_outcome(Edit& edit, Evaluation eval, Map<PlacementMetrics> failures, Map<int> queued) {
  const bool stays_blocked = eval.status == EvalStatus::blocked && !failures.empty();
  if (stays_blocked && failures == eval.failed_tg_allocs && queued == eval.queued_allocations) return;
  eval.failed_tg_allocs = std::move(failures);
  eval.queued_allocations = std::move(queued);
  if (!stays_blocked) {
    if (!eval.failed_tg_allocs.empty()) eval.blocked_eval = block_after(edit, eval);
    eval.status = EvalStatus::complete;
    const std::string key = store::owner_key(eval);
    eval.status_description =
        edit.state().is_held_back(key) ? "the job " + *edit.state().find<Job>(key)->status_description : "";
  }
  edit.put(std::move(eval));
}

}  // namespace

Evaluation draft_evaluation(Edit& edit, const Job& job, Trigger trigger) {
  return {.id = edit.new_id(),
          .namespace_ = *job.namespace_,
          .job_id = *job.id,
          .priority = *job.priority,
          .type = *job.type,
          .triggered_by = trigger,
          .job_modify_index = *job.job_modify_index};
}

Ref<Evaluation> due_evaluation(const store::State& state, const std::string& job_key) {
  for (const Ref<Evaluation>& open : state.open_evaluations_by_job().of(job_key)) {
    if (open->status == EvalStatus::pending && !open->wait_until) return open;
  }
  return nullptr;
}

std::string ensure_evaluation(Edit& edit, Evaluation draft) {
  const Ref<Evaluation> due = due_evaluation(edit.state(), store::owner_key(draft));
  return due ? due->id : edit.put(std::move(draft))->id;
}

void run_evaluation(const Context& context, const Evaluation& eval) {
  Edit edit(context);
  scheduler::Plan plan =
      scheduler::schedule({edit.state(), scheduler_config(edit.state()), edit.now(), context.random}, eval);
  const std::string key = store::owner_key(eval);

  for (Deployment& deployment : plan.deployments) {
    if (deployment.create_index == 0) start_clock_of_update(edit, deployment);
    edit.put(std::move(deployment));
  }
  for (Allocation& alloc : plan.allocations) {
    edit.put(std::move(alloc));
  }
  for (Allocation& victim : plan.preempted) {
    const Ref<Job> job = edit.state().find<Job>(store::owner_key(victim));
    if (job) ensure_evaluation(edit, draft_evaluation(edit, *job, Trigger::preemption));
    edit.put(std::move(victim));
  }
  cancel_superseded(edit, eval);
  for (Evaluation& follow_up : plan.follow_ups) {
    edit.put(std::move(follow_up));
  }
  record_queued(edit, key, plan.queued);

  // Whoever watches this evaluation goes on to the deployment that it names. One that has ended is
  // named too: submitting a job again must not make its failed rollout look like a success.
  Evaluation finished = eval;
  if (const Ref<Job> job = edit.state().find<Job>(key)) {
    const Ref<Deployment> deployment = edit.state().latest_deployment(*job);
    if (deployment && deployment->job_version == job->version) finished.deployment_id = deployment->id;
  }
  record_outcome(edit, std::move(finished), std::move(plan.failures), std::move(plan.queued));
  edit.commit();
}

}  // namespace berth::server
