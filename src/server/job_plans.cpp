#include "server/job_plans.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/projection.hpp"
#include "model/plan_annotations.hpp"
#include "model/schedule.hpp"
#include "scheduler/scheduler.hpp"
#include "server/evaluations.hpp"
#include "server/jobs.hpp"
#include "server/launches/dependency_rules.hpp"
#include "server/launches/dependency_waits.hpp"
#include "server/scheduler_config.hpp"

namespace berth::server {
namespace {

// A periodic or parameterized job runs nothing itself, so its plan is that of one launch.
Job as_launched(Job job) {
  job.periodic.reset();
  job.parameterized_job.reset();
  return job;
}

// The scheduler does nothing for a job that is held back, so its plan is that of its start.
void release(Edit& edit, const std::string& job_key, JobFindings& findings) {
  settle_dependency_waits(edit);
  if (const Ref<DependencyWait> wait = edit.state().find<DependencyWait>(job_key)) {
    findings.push_back(
        {Severity::warning, "depends_on", "the job would first wait for " + describe_wait(wait->awaited)});
    edit.erase(wait);
  }
  if (const Ref<ChildTurn> turn = edit.state().find<ChildTurn>(job_key)) edit.erase(turn);
}

std::optional<Timestamp> next_launch(const Edit& edit, const Job& job) {
  if (!launches_by_the_clock(job)) return std::nullopt;
  const Result<Schedule> schedule = Schedule::of(*job.periodic, edit.settings().time_zones.get());
  return schedule ? schedule->next_after(edit.now()) : std::nullopt;
}

// Adds the fate of each live allocation that is neither updated nor moved.
void count_the_rest(const store::State& state, const Job& job, const scheduler::Plan& plan,
                    Map<DesiredUpdates>& updates) {
  std::set<std::string_view> dropped;
  for (const Allocation& alloc : plan.allocations) {
    const bool is_replaced = !alloc.next_allocation.empty() || alloc.desired_transition.migrate == true;
    if (alloc.desired_status != DesiredStatus::run && !is_replaced) dropped.insert(alloc.id);
  }
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key(job))) {
    if (is_terminal(*alloc)) continue;
    DesiredUpdates& group = updates[alloc->task_group];
    ++(dropped.contains(alloc->id) ? group.stop : group.ignore);
  }
  for (auto& [name, group] : updates) {
    const int64_t changed = group.in_place_update + group.destructive_update + group.migrate;
    group.ignore = std::max<int64_t>(group.ignore - changed, 0);
  }
}

void note_preemptions(const store::State& state, const scheduler::Plan& plan, PlanAnnotations& annotations) {
  for (const Allocation& alloc : plan.allocations) {
    if (alloc.create_index != 0) continue;
    for (const std::string& id : alloc.preempted_allocations) {
      ++annotations.desired_tg_updates[alloc.task_group].preemptions;
      const Ref<Allocation> victim = state.find<Allocation>(id);
      AllocationStub& stub = annotations.preempted_allocs.emplace_back(project<AllocationStub>(*victim));
      stub.job_type = *victim->job->type;
      stub.job_version = *victim->job->version;
    }
  }
}

}  // namespace

Result<JobPlanReply> plan_job(const Context& context, JobRegisterRequest request, JobFindings findings,
                              bool with_diff) {
  Edit edit(context);
  const store::State& state = edit.state();
  const std::string key = store::job_key(*request.job);
  const Ref<Job> before = state.find<Job>(key);
  warn_of_cluster(state, *request.job, findings);
  if (const auto registered = register_job(edit, std::move(request)); !registered) return registered.error();
  const Ref<Job> after = state.find<Job>(key);
  const bool is_changed = !before || before->job_modify_index != after->job_modify_index;
  release(edit, key, findings);
  if (is_template(*after) && is_changed) edit.put(as_launched(*after));

  scheduler::Plan plan = scheduler::schedule({state, scheduler_config(state), edit.now(), context.random},
                                             draft_evaluation(edit, *after, Trigger::job_register));
  JobPlanReply reply{.job_modify_index = before ? *before->job_modify_index : 0,
                     .created_evals = std::move(plan.follow_ups),
                     .annotations = {std::move(plan.intents)},
                     .failed_tg_allocs = std::move(plan.failures),
                     .next_periodic_launch = next_launch(edit, *after),
                     .warnings = warnings_text(findings),
                     .index = context.store.index()};
  Map<DesiredUpdates>& updates = reply.annotations.desired_tg_updates;
  count_the_rest(state, *after, plan, updates);
  note_preemptions(state, plan, reply.annotations);
  if (with_diff) {
    reply.diff = diff_jobs(before.get(), *after);
    annotate(*reply.diff, before.get(), *after, updates);
  }
  return reply;
}

}  // namespace berth::server
