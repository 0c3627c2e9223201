#include "scheduler/draft.hpp"

#include <algorithm>
#include <chrono>

#include "model/disconnect_policy.hpp"
#include "model/takeover_rules.hpp"
#include "scheduler/disconnects.hpp"
#include "scheduler/reconcile.hpp"
#include "scheduler/reschedule.hpp"

namespace berth::scheduler {
namespace {

// Rounding up lets failures that come close together share one evaluation.
Timestamp next_whole_second(Timestamp time) {
  if (time > Timestamp::max() - 1s) return time;
  return std::chrono::ceil<std::chrono::seconds>(time);
}

// Null if the replacement has nothing to wait for.
Ref<Takeover> takeover_for(const Placement& placement, const Allocation& alloc) {
  const Ref<Allocation>& incumbent = placement.incumbent;
  if (!incumbent) return nullptr;
  const bool has_images = placement.cue == TakeoverCue::images && incumbent == placement.previous &&
                          incumbent->node_id == alloc.node_id &&
                          reuses_images(group_of(*incumbent), group_of(alloc));
  return has_images ? nullptr : share(Takeover{.from = incumbent->id, .awaits = placement.cue});
}

}  // namespace

Allocation& Draft::edit(const Allocation& alloc) {
  const auto [entry, is_new] = edited_.try_emplace(alloc.id, plan_.allocations.size());
  if (is_new) plan_.allocations.push_back(alloc);
  return plan_.allocations[entry->second];
}

const Allocation& Draft::stop(const Allocation& alloc, std::string_view reason) {
  Allocation& stopped = edit(alloc);
  if (stopped.desired_status == DesiredStatus::run) {
    stopped.desired_status = DesiredStatus::stop;
    stopped.desired_description = reason;
  }
  // There is nothing left to wait for, and no report of its end may ever come.
  if (is_unknown(stopped)) stopped.client_status = ClientStatus::lost;
  return stopped;
}

const Allocation& Draft::lose(const Allocation& alloc) {
  edit(alloc).client_status = ClientStatus::lost;
  edit(alloc).client_description = reason::node_down;
  if (disconnect_policy_of(alloc).stop_on_client_after && !is_unknown(alloc))
    edit(alloc).disconnected_at = context_.now;
  return stop(alloc, reason::node_down);
}

const Allocation& Draft::relieve(const Allocation& incumbent, const Allocation& successor) {
  edit(incumbent).next_allocation = successor.id;
  const bool is_moving = awaits(successor, TakeoverCue::health);
  return is_moving ? move_away(incumbent, reason::migrating) : stop(incumbent, reason::updated);
}

const Allocation& Draft::release(const Allocation& successor) {
  Allocation& released = edit(successor);
  released.takeover.reset();
  return released;
}

const Allocation& Draft::mark_unknown(const Allocation& alloc) {
  Allocation& unknown = edit(alloc);
  unknown.client_status = ClientStatus::unknown;
  unknown.client_description = reason::node_silent;
  unknown.disconnected_at = context_.now;
  if (const auto due = loss_time(alloc, context_.now)) follow_up(Trigger::max_disconnect_timeout, *due);
  return unknown;
}

const Allocation& Draft::reinstate(const Allocation& alloc) {
  Allocation& back = edit(alloc);
  back.disconnected_at.reset();
  back.next_allocation.clear();
  return back;
}

const Allocation& Draft::dismiss(const Allocation& alloc, const Allocation& kept) {
  // Or it would pass for the predecessor of whatever replaces `kept`.
  if (awaits_replacement(stop(alloc, reason::reconciled))) edit(alloc).next_allocation = kept.id;
  return edit(alloc);
}

const Allocation& Draft::move_away(const Allocation& alloc, std::string_view reason) {
  edit(alloc).desired_transition.migrate = true;
  return stop(alloc, reason);
}

void Draft::displace(const Allocations& displaced, Allocation& newcomer) {
  for (const Ref<Allocation>& alloc : displaced) {
    newcomer.awaited_allocations.push_back(alloc->id);
    if (is_terminal(*alloc) || stops(alloc->id)) continue;
    newcomer.preempted_allocations.push_back(alloc->id);
    evicted_.insert(alloc->id);
    Allocation& victim = plan_.preempted.emplace_back(*alloc);
    victim.desired_status = DesiredStatus::evict;
    victim.desired_description = fmt::format("it was preempted by allocation {} of job {}",
                                             short_id(newcomer.id), quote(newcomer.job_id));
    victim.preempted_by_allocation = newcomer.id;
  }
}

bool Draft::stops(const std::string& alloc_id) const {
  const auto entry = edited_.find(alloc_id);
  return entry != edited_.end() ? is_terminal(plan_.allocations[entry->second]) : evicted_.contains(alloc_id);
}

DeploymentState* Draft::join_deployment(Allocation& alloc) {
  alloc.deployment_id.clear();
  alloc.deployment_status.reset();
  if (!deployment_ || deployment_->job_version != alloc.job->version) return nullptr;
  const auto part = deployment_->task_groups.find(alloc.task_group);
  if (part == deployment_->task_groups.end()) return nullptr;
  alloc.deployment_id = deployment_->id;
  return &part->second;
}

void Draft::update_in_place(const Allocation& alloc, const Ref<Job>& job) {
  Allocation& updated = edit(alloc);
  updated.eval_id = eval_.id;
  updated.desired_transition.reschedule.reset();  // That was the old deployment's to give.
  link_job(updated, job);
  join_deployment(updated);
  // Its client judges it anew only when its deployment changes.
  if (alloc.deployment_id.empty() && updated.deployment_id.empty())
    updated.deployment_status = alloc.deployment_status;
}

void Draft::postpone(const Postponement& postponement) {
  edit(*postponement.alloc).followup_eval_id = follow_up(postponement.trigger, postponement.until);
}

void Draft::place(const Placement& placement, std::string_view group, Spot spot) {
  Allocation alloc{.id = context_.random.uuid(),
                   .namespace_ = eval_.namespace_,
                   .eval_id = eval_.id,
                   .name = allocation_name(eval_.job_id, group, placement.index),
                   .node_id = spot.node->id,
                   .node_name = spot.node->name,
                   .job_id = eval_.job_id,
                   .task_group = std::string(group),
                   .allocated_resources = std::move(spot.resources),
                   .metrics = std::move(spot.metrics)};
  link_job(alloc, placement.job);
  displace(spot.displaced, alloc);

  alloc.takeover = takeover_for(placement, alloc);
  const Ref<Allocation>& previous = placement.previous;
  if (previous && !(alloc.takeover && previous == placement.incumbent)) {
    if (!placement.is_stand_in)
      stop(*previous, placement.is_reschedule ? reason::rescheduled : reason::updated);
    if (previous->node_id == alloc.node_id) handed_over_.insert(previous->id);
    edit(*previous).next_allocation = alloc.id;
    alloc.previous_allocation = previous->id;
    if (placement.is_reschedule) alloc.reschedule_tracker = share(tracker_after(*previous, context_.now));
  }
  if (alloc.takeover) alloc.previous_allocation = alloc.takeover->from;
  DeploymentState* part = join_deployment(alloc);
  if (part != nullptr && placement.is_canary) {
    alloc.deployment_status = AllocDeploymentStatus{.canary = true};
    if (previous && !placement.is_stand_in) std::erase(part->placed_canaries, previous->id);
    part->placed_canaries.push_back(alloc.id);
  }
  plan_.allocations.push_back(std::move(alloc));
}

void Draft::note_failure(std::string_view group, PlacementMetrics why, int waiting) {
  const std::string name(group);
  const int queued = plan_.queued[name] += waiting;
  why.coalesced_failures = std::max(queued - 1, 0);
  plan_.failures[name] = std::move(why);
}

const std::string& Draft::follow_up(Trigger trigger, Timestamp when) {
  if (follow_ups_.empty()) {
    for (const Ref<Evaluation>& other : context_.state.evaluations_by_job().of(store::owner_key(eval_))) {
      const bool is_waiting = other->status == EvalStatus::pending && other->wait_until > context_.now;
      if (is_waiting && other->id != eval_.id) follow_ups_.emplace(*other->wait_until, other->id);
    }
  }
  const Timestamp wait_until = next_whole_second(when);
  std::string& id = follow_ups_[wait_until];
  if (id.empty()) {
    id = context_.random.uuid();
    plan_.follow_ups.push_back({.id = id,
                                .namespace_ = eval_.namespace_,
                                .job_id = eval_.job_id,
                                .priority = eval_.priority,
                                .type = eval_.type,
                                .triggered_by = trigger,
                                .job_modify_index = eval_.job_modify_index,
                                .wait_until = wait_until,
                                .previous_eval = eval_.id});
  }
  return id;
}

void Draft::cancel(Deployment deployment, std::string_view why) {
  deployment.status = DeploymentStatus::cancelled;
  deployment.status_description = why;
  plan_.deployments.push_back(std::move(deployment));
}

void Draft::lower_goal(std::string_view group) {
  if (!deployment_) return;
  const auto part = deployment_->task_groups.find(group);
  if (part != deployment_->task_groups.end() && part->second.desired_total > 1) --part->second.desired_total;
}

Plan Draft::finish() && {
  if (deployment_) {
    const Ref<Deployment> stored = context_.state.find<Deployment>(deployment_->id);
    if (!stored || *stored != *deployment_) plan_.deployments.push_back(*std::move(deployment_));
  }
  return std::move(plan_);
}

}  // namespace berth::scheduler
