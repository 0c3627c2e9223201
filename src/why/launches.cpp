#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

Chain trace_dependency(Inquiry& inquiry, const Job& job, const AwaitedJob& awaited) {
  Step step{.about = about(job),
            .cause = "dependency",
            .outlook = awaited.needs_operator ? Outlook::stuck : Outlook::waiting,
            .text = fmt::format("Job {} waits for job {} to be {}: {}.", quote(*job.id),
                                quote(awaited.job_id), awaited.condition, awaited.obstacle),
            .next = fmt::format("Job {} starts by itself once its dependencies hold.", quote(*job.id))};
  const Ref<Job> other = inquiry.state.find<Job>(store::job_key(*job.namespace_, awaited.job_id));
  if (!other) {
    step.advice = {{fmt::format("Run job {}, or correct the depends_on block.", quote(awaited.job_id))}};
  } else if (is_stopped(*other)) {
    step.advice = {{"Start it.", command("job start", *job.namespace_, {awaited.job_id})}};
  } else {
    return because(std::move(step), trace(inquiry, *other));
  }
  return {std::move(step)};
}

Chain trace_turn(Inquiry& inquiry, const Job& job, const ChildTurn& turn) {
  const auto& siblings =
      inquiry.state.launches().children_of(store::job_key(turn.namespace_, turn.parent_id));
  Chain ahead;
  for (const std::string& key : siblings.admitted) {
    if (const Ref<Job> sibling = inquiry.state.find<Job>(key)) keep_worse(ahead, trace(inquiry, *sibling));
    if (is_stuck(ahead)) break;
  }
  return because(
      {.about = about(job),
       .cause = "queued",
       .text = fmt::format("Job {} waits for its turn: job {} has {} running and {} queued.", quote(*job.id),
                           quote(turn.parent_id), siblings.admitted.size(), siblings.queued.size()),
       .next = "The first in the queue starts when a running one ends."},
      is_stuck(ahead) ? std::move(ahead) : Chain());
}

// Empty unless that is stuck.
Chain trace_latest_launch(Inquiry& inquiry, const Job& parent) {
  Ref<Job> latest;
  for (const Ref<Job>& job : inquiry.state.table<Job>().with_prefix(store::job_key(parent) + "/")) {
    if (job->parent_id == parent.id && (!latest || job->create_index > latest->create_index)) latest = job;
  }
  Chain chain = latest ? trace(inquiry, *latest) : Chain();
  return is_stuck(chain) ? chain : Chain();
}

Chain trace_parent(Inquiry& inquiry, const Job& job) {
  const Ref<Timetable> timetable = inquiry.state.find<Timetable>(store::job_key(job));
  if (!timetable || timetable->remark.empty()) {
    return because(
        {.about = about(job),
         .cause = "launches_others",
         .outlook = Outlook::ok,
         .text = fmt::format("Job {} runs nothing itself: it launches other jobs.", quote(*job.id))},
        job.periodic ? trace_latest_launch(inquiry, job) : Chain());
  }
  const bool is_broken = timetable->remark.starts_with("launches nothing");
  return {{.about = about(job),
           .cause = "launch_missed",
           .outlook = is_broken ? Outlook::stuck : Outlook::waiting,
           .text = fmt::format("Job {} {}.", quote(*job.id), timetable->remark),
           .advice = {{"Look at the jobs that it has launched.",
                       command("job status", *job.namespace_, {*job.id})}}}};
}

}  // namespace

Chain trace_launch(Inquiry& inquiry, const Job& job) {
  if (is_template(job)) return trace_parent(inquiry, job);
  const std::string key = store::job_key(job);
  if (const Ref<ChildTurn> turn = inquiry.state.find<ChildTurn>(key); turn && turn->queued)
    return trace_turn(inquiry, job, *turn);
  const Ref<DependencyWait> wait = inquiry.state.find<DependencyWait>(key);
  if (!wait) return {};
  Chain worst;
  for (const AwaitedJob& awaited : wait->awaited) {
    if (!awaited.obstacle.empty()) keep_worse(worst, trace_dependency(inquiry, job, awaited));
  }
  return worst;
}

}  // namespace berth::why
