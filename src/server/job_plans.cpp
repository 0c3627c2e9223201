#include "server/job_plans.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/projection.hpp"
#include "model/plan_annotations.hpp"
#include "scheduler/scheduler.hpp"
#include "server/evaluations.hpp"
#include "server/jobs.hpp"

namespace berth::server {
namespace {

// A periodic or parameterized job runs nothing itself, so its plan is that of one launch.
Job as_launched(Job job) {
  job.periodic.reset();
  job.parameterized_job.reset();
  return job;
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
      annotations.preempted_allocs.push_back(project<AllocationStub>(*state.find<Allocation>(id)));
    }
  }
}

}  // namespace

Result<JobPlanReply> plan_job(const Context& context, JobRegisterRequest request, bool with_diff) {
  Edit edit(context);
  const store::State& state = edit.state();
  const std::string key = store::job_key(*request.job);
  const Ref<Job> before = state.find<Job>(key);
  if (const auto registered = register_job(edit, std::move(request)); !registered) return registered.error();
  const Ref<Job> after = state.find<Job>(key);
  const bool is_changed = !before || before->job_modify_index != after->job_modify_index;
  if (is_template(*after) && is_changed) edit.put(as_launched(*after));

  scheduler::Plan plan = scheduler::schedule({state, context.settings.scheduler, edit.now(), context.random},
                                             draft_evaluation(edit, *after, Trigger::job_register));
  JobPlanReply reply{.job_modify_index = before ? *before->job_modify_index : 0,
                     .created_evals = std::move(plan.follow_ups),
                     .annotations = {std::move(plan.intents)},
                     .failed_tg_allocs = std::move(plan.failures),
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
