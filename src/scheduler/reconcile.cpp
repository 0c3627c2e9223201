#include "scheduler/reconcile.hpp"

#include <algorithm>
#include <tuple>

#include "model/job_change.hpp"
#include "model/plugin_tasks.hpp"
#include "scheduler/disconnects.hpp"
#include "scheduler/reschedule.hpp"

namespace berth::scheduler {
namespace {

// The greater keeps a slot that two hold, as a promoted canary and the allocation beside it do.
auto merit(const Allocation& alloc) {
  return std::tuple(!has_ended(alloc), alloc.job_spec_index, alloc.create_index);
}

bool needs_retry(const Allocation& holder, JobKind kind) {
  if (kind == JobKind::sysbatch) return false;
  // A service that ends by itself has failed at being one.
  return kind == JobKind::batch ? holder.client_status == ClientStatus::failed : has_ended(holder);
}

std::vector<const Service*> checked_services(const TaskGroup& group) {
  std::vector<const Service*> found;
  const auto add = [&](const List<Service>& services) {
    for (const Service& service : services) {
      if (!service.checks.empty()) found.push_back(&service);
    }
  };
  add(group.services);
  for (const Task& task : group.tasks) {
    add(task.services);
  }
  return found;
}

bool has_new_checks(const TaskGroup& before, const TaskGroup& after) {
  const std::vector<const Service*> known = checked_services(before);
  return std::ranges::any_of(checked_services(after), [&](const Service* service) {
    return std::ranges::none_of(known, [&](const Service* old) {
      return std::tie(old->checks, old->port_label, old->address, old->address_mode) ==
             std::tie(service->checks, service->port_label, service->address, service->address_mode);
    });
  });
}

}  // namespace

bool awaits_replacement(const Allocation& alloc) {
  const bool was_moved =
      alloc.desired_status != DesiredStatus::run && alloc.desired_transition.migrate.value_or(false);
  const bool is_missing = alloc.client_status == ClientStatus::lost || is_unknown(alloc);
  return alloc.next_allocation.empty() &&
         (was_moved || is_missing || alloc.desired_status == DesiredStatus::evict);
}

SlotRules::SlotRules(const Situation& situation, const TaskGroup& group)
    : situation_(situation), group_(group), rollout_(*situation.job, group, situation.deployment) {}

const Feasibility& SlotRules::feasibility() {
  if (!feasibility_) feasibility_.emplace(*situation_.job, group_);
  return *feasibility_;
}

bool SlotRules::is_current(const Allocation& alloc) const {
  return alloc.job_spec_index == situation_.job->job_modify_index;
}

bool SlotRules::is_obsolete(const Allocation& alloc) {
  if (is_current(alloc)) return false;
  const auto [known, is_new] = obsolete_.try_emplace(alloc.job_spec_index);
  if (is_new) known->second = needs_replacement(*alloc.job, *situation_.job, *group_.name);
  return known->second;
}

bool SlotRules::is_holder(const Allocation& alloc) const {
  if (alloc.desired_status != DesiredStatus::run || alloc.client_status == ClientStatus::lost) return false;
  if (yields_slot(situation_.state, alloc)) return false;
  // Work that finished under an older version is done again.
  return !has_ended(alloc) || !runs_to_completion(*situation_.job) || is_current(alloc);
}

void SlotRules::seat(Slot& slot, const Ref<Allocation>& alloc, GroupChanges& changes) const {
  if (!is_holder(*alloc)) {
    if (alloc->desired_transition.migrate_disable_placement == true && is_current(*alloc))
      slot.is_given_up = true;
    if (is_unknown(*alloc) && situation_.state.find<Node>(alloc->node_id)->status == NodeStatus::ready)
      slot.awaits_report = true;
    const bool is_latest = !slot.predecessor || alloc->create_index > slot.predecessor->create_index;
    if (awaits_replacement(*alloc) && is_latest) slot.predecessor = alloc;
    return;
  }
  Ref<Allocation> loser = alloc;
  if (!slot.holder || merit(*alloc) > merit(*slot.holder)) slot.holder.swap(loser);
  if (!loser) return;
  const bool is_superseded = is_current(*slot.holder) && !is_current(*loser);
  changes.stops.push_back({loser, is_superseded ? reason::updated : reason::not_needed});
}

Objection SlotRules::settle_on(const Node& node) {
  const Objection objection = situation_.settled.to_adding(node, *group_.name);
  if (!objection) situation_.settled.count(node, *group_.name, 1);
  return objection;
}

std::optional<Placement> SlotRules::refill(const Slot& slot, bool held, GroupChanges& changes) {
  if (slot.awaits_report) return std::nullopt;
  if (slot.holder) {
    if (!needs_retry(*slot.holder, kind_of(*situation_.job))) return std::nullopt;
    return retry(slot.holder, held, changes);
  }
  if (slot.is_given_up) return std::nullopt;
  if (slot.predecessor) {
    const std::optional<Timestamp> stopped = self_stop_time(situation_.state, *slot.predecessor);
    if (stopped && must_wait({slot.predecessor, *stopped, Trigger::max_disconnect_timeout}, changes))
      return std::nullopt;
    return replacement_for(slot.predecessor, held);
  }
  if (held) return std::nullopt;
  return Placement{.job = situation_.job};
}

void SlotRules::pace_new_checks(GroupChanges& changes) const {
  if (rollout_.strategy() == nullptr) return;
  Allocations allowed;
  for (Ref<Allocation>& alloc : changes.in_place) {
    const bool serves = alloc->client_status == ClientStatus::running && health_of(*alloc) != false;
    if (serves && has_new_checks(group_of(*alloc), group_)) {
      if (changes.update_limit == 0) continue;
      --changes.update_limit;
    }
    allowed.push_back(std::move(alloc));
  }
  changes.in_place = std::move(allowed);
}

bool SlotRules::is_new_work(const Allocations& allocations, const GroupChanges& changes) const {
  if (!changes.in_place.empty() || !changes.updates.empty()) return true;
  if (changes.placements.empty()) return false;
  return std::ranges::none_of(allocations, [&](const Ref<Allocation>& alloc) { return is_current(*alloc); });
}

Placement SlotRules::replacement_for(const Ref<Allocation>& previous, bool held) {
  return {.job = held && is_obsolete(*previous) ? previous->job : situation_.job,
          .previous = previous,
          .is_stand_in = is_unknown(*previous)};
}

std::optional<Placement> SlotRules::retry(const Ref<Allocation>& failed, bool held, GroupChanges& changes) {
  Placement placement = replacement_for(failed, held);
  // A new version is a fresh start, whatever became of the old.
  if (placement.job->job_modify_index != failed->job_spec_index) return placement;

  placement.is_reschedule = true;
  if (failed->desired_transition.force_reschedule.value_or(false)) return placement;
  // Without its plugin a volume could never leave, so a failed rollout does not keep one from coming back.
  if (rollout_.withholds(*failed) && !runs_plugin(*failed)) return std::nullopt;
  const std::optional<Timestamp> due = reschedule_time(*failed);
  if (!due || must_wait({failed, *due}, changes)) return std::nullopt;
  return placement;
}

// If so, it sees to an evaluation at that time.
bool SlotRules::must_wait(const Postponement& postponement, GroupChanges& changes) const {
  if (postponement.until <= situation_.now) return false;
  const Ref<Evaluation> follow_up = situation_.state.find<Evaluation>(postponement.alloc->followup_eval_id);
  if (follow_up && follow_up->wait_until && *follow_up->wait_until <= situation_.now) return false;
  if (!follow_up || is_terminal(*follow_up)) changes.postponed.push_back(postponement);
  return true;
}

}  // namespace berth::scheduler
