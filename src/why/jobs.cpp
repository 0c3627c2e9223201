#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// Whether it stands for one of the places that the job wants filled.
bool fills_a_place(const Job& job, const Allocation& alloc) {
  if (alloc.desired_status != DesiredStatus::run || !alloc.next_allocation.empty()) return false;
  if (alloc.job->create_index != job.create_index) return false;
  return !has_ended(alloc) || !runs_to_completion(job) || alloc.job_spec_index == job.job_modify_index;
}

bool has_all_tasks_up(const Allocation& alloc) {
  if (alloc.client_status != ClientStatus::running) return false;
  return !alloc.task_states || std::ranges::none_of(*alloc.task_states, [](const auto& task) {
    return task.second.state == TaskPhase::pending && task.second.restarts > 0;
  });
}

Step head_count(const Job& job, const std::vector<Ref<Allocation>>& allocs) {
  const auto running =
      std::ranges::count_if(allocs, [](const auto& alloc) { return has_all_tasks_up(*alloc); });
  const auto complete = std::ranges::count(allocs, ClientStatus::complete, &Allocation::client_status);
  const auto failed = std::ranges::count(allocs, ClientStatus::failed, &Allocation::client_status);
  return {.about = about(job),
          .cause = "allocations",
          .outlook = Outlook::ok,
          .text = fmt::format("Job {} has {} of {} running{}{}.", quote(*job.id), running,
                              count_of(std::ssize(allocs), "allocation"),
                              complete > 0 ? fmt::format(", {} complete", complete) : "",
                              failed > 0 ? fmt::format(", {} failed", failed) : "")};
}

Chain trace_stopped(Inquiry& inquiry, const Job& job) {
  std::vector<Ref<Allocation>> lingering = inquiry.state.allocations_by_job().list(store::job_key(job));
  std::erase_if(lingering, [&](const Ref<Allocation>& alloc) {
    return has_ended(*alloc) && inquiry.state.csi_claims_by_alloc().of(alloc->id).empty();
  });
  return because({.about = about(job),
                  .cause = "job_stopped",
                  .outlook = Outlook::ok,
                  .text = fmt::format("Job {} has been stopped.", quote(*job.id))},
                 trace_worst(inquiry, lingering));
}

// Whether the rollout itself keeps the job from its goal, and not only what it rolls out.
bool holds_job_back(const Chain& rollout) {
  return !rollout.empty() && rollout.front().cause != "deployment_running";
}

Chain trace_job(Inquiry& inquiry, const Job& job) {
  if (is_stopped(job)) return trace_stopped(inquiry, job);
  if (Chain launch = trace_launch(inquiry, job); !launch.empty()) return launch;

  const Ref<Deployment> deployment = inquiry.state.latest_deployment(job);
  const bool is_current = deployment && deployment->job_version == job.version;
  const std::string deadline = is_current ? deadline_of(*deployment, inquiry.now) : "";
  Chain rollout = is_current ? trace(inquiry, *deployment) : Chain();
  if (!holds_job_back(rollout) || !is_stuck(rollout)) {
    if (Chain unplaced = trace_placement(inquiry, job); !unplaced.empty()) {
      if (!deadline.empty()) unplaced.front().next += " " + deadline;
      return unplaced;
    }
  }

  std::vector<Ref<Allocation>> allocs = inquiry.state.allocations_by_job().list(store::job_key(job));
  std::erase_if(allocs, [&](const Ref<Allocation>& alloc) {
    return !fills_a_place(job, *alloc) && !delayed_replacement_of(inquiry.state, *alloc);
  });
  Step count = head_count(job, allocs);
  Chain worst = std::move(rollout);
  if (!is_stuck(worst)) keep_worse(worst, trace_worst(inquiry, allocs));
  // Beside the count, a rollout that goes on says no more than its deadline does.
  if (worst.size() > 1 && !holds_job_back(worst)) worst.erase(worst.begin());
  if (outlook_of(worst) != Outlook::ok) count.next = deadline;
  return because(std::move(count), std::move(worst));
}

}  // namespace

Chain trace(Inquiry& inquiry, const Job& job) {
  return inquiry.once(store::job_key(job), [&] { return trace_job(inquiry, job); });
}

}  // namespace berth::why
