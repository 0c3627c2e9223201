#include "server/allocations.hpp"

#include "model/takeover_rules.hpp"
#include "scheduler/disconnects.hpp"
#include "server/evaluations.hpp"
#include "server/services.hpp"

namespace berth::server {
namespace {

// Whether the job is now short of an allocation that it wants.
bool leaves_a_gap(const Allocation& alloc) {
  if (alloc.desired_status != DesiredStatus::run || !has_ended(alloc)) return false;
  return alloc.client_status != ClientStatus::complete || !runs_to_completion(*alloc.job);
}

// Whether a takeover can now be made, or one that was given up has got out of the way of the next.
bool advances_takeover(const Allocation& before, const Allocation& after) {
  if (!after.takeover) return false;
  return has_ended(after) != has_ended(before) ||
         (is_ready_to_take_over(after) && !is_ready_to_take_over(before));
}

void evaluate_job_of(Edit& edit, const Allocation& alloc, Trigger trigger) {
  const Ref<Job> job = edit.state().find<Job>(store::owner_key(alloc));
  if (job && !is_stopped(*job)) ensure_evaluation(edit, draft_evaluation(edit, *job, trigger));
}

// What was placed elsewhere while its node was silent would wait for its disk for good.
void recall_those_it_strands(Edit& edit, const Allocation& returned) {
  const store::State& state = edit.state();
  for (const Ref<CsiClaim>& held : state.csi_claims_by_alloc().of(returned.id)) {
    if (!scheduler::ties_disk_to_node(*held)) continue;
    for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().of(store::disk_key(*held))) {
      if (claim->step != ClaimStep::waiting || claim->node_id == returned.node_id) continue;
      if (const Ref<Allocation> waiter = state.find<Allocation>(claim->alloc_id))
        evaluate_job_of(edit, *waiter, Trigger::reconnect);
    }
  }
}

}  // namespace

void apply_report(Edit& edit, const std::string& node_id, protocol::AllocReport report) {
  const Ref<Allocation> stored = edit.state().find<Allocation>(report.id);
  if (!stored || stored->node_id != node_id) return;

  // An end is final: the allocation may have been replaced, and its resources given away.
  Allocation alloc = *stored;
  if (!has_ended(*stored)) {
    alloc.client_status = report.client_status;
    alloc.client_description = std::move(report.client_description);
  }
  if (!stored->task_states || *stored->task_states != report.task_states) {
    alloc.task_states = share(std::move(report.task_states));
  }
  if (report.network_status &&
      (!stored->network_status || *stored->network_status != report.network_status)) {
    alloc.network_status = share(*std::move(report.network_status));
  }
  alloc.services = services_as_reported(alloc, std::move(report.services), edit.index());
  // A client from before takeovers just starts it, and its incumbent must not run beside it for good.
  const bool has_images = report.has_images || alloc.client_status == ClientStatus::running;
  if (has_images && awaits(alloc, TakeoverCue::images) && !alloc.takeover->has_images) {
    alloc.takeover = share(Takeover{.from = alloc.takeover->from, .has_images = true});
  }
  // Outside a deployment, a service's health sets the pace of drains.
  const bool is_deploying = !alloc.deployment_id.empty();
  const bool is_judged = is_deploying || group_of(alloc).migrate;
  const bool awaits_verdict = is_judged && !health_of(alloc) && !is_terminal(*stored);
  if (awaits_verdict && is_deploying && alloc.client_status == ClientStatus::failed) {
    set_health(edit, alloc, false);
  } else if (awaits_verdict && report.healthy && report.deployment_id == alloc.deployment_id) {
    set_health(edit, alloc, *report.healthy);
  }

  // The replacement of a lost allocation need not wait for the client to stop what it says has ended.
  if (alloc.client_status == ClientStatus::lost && has_ended(report.client_status))
    alloc.disconnected_at.reset();
  const bool is_back =
      stored->client_status == ClientStatus::unknown || alloc.disconnected_at != stored->disconnected_at;
  if (is_back) evaluate_job_of(edit, alloc, Trigger::reconnect);
  if (is_back) recall_those_it_strands(edit, alloc);

  const bool unchanged =
      !is_back && alloc.takeover == stored->takeover && alloc.client_status == stored->client_status &&
      alloc.task_states == stored->task_states && alloc.network_status == stored->network_status &&
      alloc.deployment_status == stored->deployment_status && alloc.services == stored->services;
  if (unchanged) return;
  if (leaves_a_gap(alloc) && !has_ended(*stored)) evaluate_job_of(edit, alloc, Trigger::alloc_failure);
  if (advances_takeover(*stored, alloc)) {
    const bool is_surge = awaits(alloc, TakeoverCue::health);
    evaluate_job_of(edit, alloc, is_surge ? Trigger::node_drain : Trigger::rolling_update);
  }
  edit.put_quietly(std::move(alloc));
}

AllocStopReply stop_allocation(Edit& edit, const Allocation& alloc, bool no_shutdown_delay) {
  Allocation leaving = alloc;
  leaving.desired_transition.migrate = true;
  if (no_shutdown_delay) leaving.desired_transition.no_shutdown_delay = true;
  const Ref<Job> job = edit.state().find<Job>(store::owner_key(alloc));
  Evaluation eval = draft_evaluation(edit, job ? *job : *alloc.job, Trigger::alloc_stop);
  edit.put(std::move(leaving));
  return {.eval_id = edit.put(std::move(eval))->id, .index = edit.index()};
}

void set_health(Edit& edit, Allocation& alloc, bool healthy) {
  alloc.deployment_status = AllocDeploymentStatus{
      .healthy = healthy, .timestamp = edit.now(), .canary = is_canary(alloc), .modify_index = edit.index()};

  // A job's first version replaces nothing, so no step of it waits for health.
  if (!healthy || alloc.job->version == 0U) return;
  const Ref<Deployment> deployment = edit.state().find<Deployment>(alloc.deployment_id);
  if (deployment && is_active(*deployment)) evaluate_job_of(edit, alloc, Trigger::deployment_watcher);
}

}  // namespace berth::server
