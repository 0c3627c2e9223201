#include "scheduler/takeovers.hpp"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "model/takeover_rules.hpp"
#include "scheduler/disconnects.hpp"

namespace berth::scheduler {
namespace {

// A failed one counts: its incumbent serves until it has been rescheduled, or given up.
bool is_successor(const Allocation& alloc) {
  return alloc.takeover && alloc.desired_status == DesiredStatus::run;
}

bool is_asked_to_surge(const Allocation& alloc) {
  return alloc.desired_transition.surge.value_or(false) && !is_terminal(alloc) && !alloc.disconnected_at;
}

bool has_takeovers(const Allocations& allocations) {
  return std::ranges::any_of(
      allocations, [](const Ref<Allocation>& alloc) { return alloc->takeover || is_asked_to_surge(*alloc); });
}

std::set<std::string_view> incumbents_among(const Allocations& allocations) {
  std::set<std::string_view> ids;
  for (const Ref<Allocation>& alloc : allocations) {
    if (is_successor(*alloc)) ids.insert(alloc->takeover->from);
  }
  return ids;
}

// The allocations come in the order of their IDs. The end if it has been collected.
auto find_by_id(auto& allocations, const std::string& id) {
  const auto found = std::ranges::lower_bound(allocations, id, {}, &Allocation::id);
  return found != allocations.end() && (*found)->id == id ? found : allocations.end();
}

// No retry would come there, and the incumbent must be seen to be stopped.
bool has_failed_on_unsuited_node(const Situation& situation, const Allocation& successor) {
  if (!runs_on_every_node(*situation.job) || !has_ended(successor)) return false;
  const Ref<Node> node = situation.state.find<Node>(successor.node_id);
  return !node || !in_scope(*situation.job, *node) ||
         Feasibility(*situation.job, group_of(successor)).to_staying_on(*node);
}

enum class Step { wait, take_over, give_up };

// `incumbent` is null if it has been collected.
Step next_step(const Situation& situation, const Rollout& rollout, const Allocation& successor,
               const Allocation* incumbent) {
  if (successor.disconnected_at || successor.client_status == ClientStatus::lost) return Step::give_up;
  if (awaits(successor, TakeoverCue::images)) {
    // Whether a second copy may start while a node is silent is for the group's `disconnect` block to say.
    if (incumbent != nullptr && incumbent->disconnected_at) return Step::give_up;
    const bool is_current = successor.job_spec_index == situation.job->job_modify_index;
    if (!is_current || rollout.has_failed() || has_failed_on_unsuited_node(situation, successor))
      return Step::give_up;
  }
  if (incumbent == nullptr || is_terminal(*incumbent) || is_unknown(*incumbent))
    return has_ended(successor) ? Step::give_up : Step::take_over;
  if (is_ready_to_take_over(successor)) return Step::take_over;
  const bool is_called_off = awaits(successor, TakeoverCue::health) && !is_asked_to_surge(*incumbent);
  return is_called_off ? Step::give_up : Step::wait;
}

// The next attempt may need the ports and the room of one that was given up, so it waits for that one's end.
void hold_back_retries(const Allocations& allocations, std::vector<Placement>& updates) {
  std::set<std::pair<std::string_view, std::string_view>> in_the_way;  // Whose successor, on which node.
  for (const Ref<Allocation>& alloc : allocations) {
    if (alloc->takeover && !is_successor(*alloc) && !has_ended(*alloc))
      in_the_way.emplace(alloc->takeover->from, alloc->node_id);
  }
  std::erase_if(updates, [&](const Placement& update) {
    return in_the_way.contains({update.previous->id, update.previous->node_id});
  });
}

}  // namespace

Allocations advance_takeovers(const Situation& situation, const TaskGroup& group, Allocations allocations,
                              Draft& draft) {
  const Rollout rollout(*situation.job, group, situation.deployment);
  for (Ref<Allocation>& successor : allocations) {
    if (!is_successor(*successor)) continue;
    const auto incumbent = find_by_id(allocations, successor->takeover->from);
    const bool is_known = incumbent != allocations.end();
    const Step step = next_step(situation, rollout, *successor, is_known ? incumbent->get() : nullptr);
    if (step == Step::give_up) successor = share(draft.stop(*successor, reason::takeover_dropped));
    if (step != Step::take_over) continue;
    if (is_known) *incumbent = share(draft.relieve(**incumbent, *successor));
    successor = share(draft.release(*successor));
  }
  return allocations;
}

Allocations contenders_among(const Allocations& allocations) {
  if (!has_takeovers(allocations)) return allocations;
  const std::set<std::string_view> incumbents = incumbents_among(allocations);
  Allocations contenders;
  for (const Ref<Allocation>& alloc : allocations) {
    if (incumbents.contains(alloc->id) || (alloc->takeover && !is_successor(*alloc))) continue;
    contenders.push_back(alloc);
    if (!is_asked_to_surge(*alloc)) continue;
    Allocation moved = *alloc;
    moved.desired_status = DesiredStatus::stop;
    moved.desired_transition.migrate = true;
    contenders.back() = share(std::move(moved));
  }
  return contenders;
}

std::set<std::string_view> outgoing_among(const Allocations& allocations) {
  std::set<std::string_view> ids;
  for (const Ref<Allocation>& alloc : allocations) {
    if (is_successor(*alloc) && awaits(*alloc, TakeoverCue::health)) ids.insert(alloc->takeover->from);
  }
  return ids;
}

void arrange_takeovers(const Situation& situation, const TaskGroup& group, const Allocations& allocations,
                       GroupChanges& changes) {
  if (pulls_first(*situation.job, group)) {
    for (Placement& update : changes.updates) {
      if (update.previous->client_status == ClientStatus::running) update.incumbent = update.previous;
    }
  }
  if (!has_takeovers(allocations)) return;
  hold_back_retries(allocations, changes.updates);

  const auto real = [&](const std::string& id) { return *find_by_id(allocations, id); };
  std::set<std::string_view> provided_for = incumbents_among(allocations);
  for (std::vector<Placement>* placements : {&changes.placements, &changes.updates}) {
    for (Placement& placement : *placements) {
      if (!placement.previous) continue;
      placement.previous = real(placement.previous->id);
      if (is_successor(*placement.previous)) {
        placement.incumbent = real(placement.previous->takeover->from);
        placement.cue = placement.previous->takeover->awaits;
      } else if (is_asked_to_surge(*placement.previous)) {
        placement.incumbent = placement.previous;
        placement.cue = TakeoverCue::health;
        provided_for.insert(placement.previous->id);
      }
    }
  }

  // A slot that the job no longer has is taken from both.
  for (const auto& [alloc, why] : std::vector(changes.stops)) {
    if (is_successor(*alloc)) changes.stops.push_back({real(alloc->takeover->from), why});
  }
  for (const Ref<Allocation>& alloc : allocations) {
    if (is_asked_to_surge(*alloc) && !provided_for.contains(alloc->id))
      changes.stops.push_back({alloc, reason::not_needed});
  }
}

}  // namespace berth::scheduler
