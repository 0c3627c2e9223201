#include "server/launches/dependency_waits.hpp"

#include "server/evaluations.hpp"
#include "server/launches/dependency_rules.hpp"

namespace berth::server {
namespace {

void record_wait(Edit& edit, const Job& job) {
  const Ref<DependencyWait> stored = edit.state().find<DependencyWait>(store::job_key(job));
  List<AwaitedJob> awaited = judge_dependencies(edit.state(), job);
  if (all_hold(awaited)) {
    if (stored) edit.erase(stored);
  } else if (!stored || stored->awaited != awaited) {
    edit.put(DependencyWait{.namespace_ = *job.namespace_,
                            .job_id = *job.id,
                            .awaited = std::move(awaited),
                            .create_index = stored ? stored->create_index : 0});
  }
}

}  // namespace

void settle_dependency_waits(Edit& edit) {
  const store::State& state = edit.state();
  for (const auto& [key, before, after] : edit.changes().of<Job>()) {
    if (before && after && before->job_modify_index == after->job_modify_index) continue;
    const Ref<DependencyWait> stored = state.find<DependencyWait>(key);
    if (after && !after->depends_on.empty() && !is_stopped(*after) && !is_template(*after)) {
      if (!is_under_way(state, key)) record_wait(edit, *after);
    } else if (stored) {
      edit.erase(stored);
    }
  }
}

void start_unless_held_back(Edit& edit, const Job& job) {
  record_wait(edit, job);
  if (edit.state().is_held_back(store::job_key(job))) return;
  ensure_evaluation(edit, draft_evaluation(edit, job, Trigger::queued_allocs));
}

}  // namespace berth::server
