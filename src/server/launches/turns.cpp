#include "server/launches/turns.hpp"

#include <algorithm>
#include <set>

#include "model/dispatch.hpp"
#include "server/launches/dependency_waits.hpp"

namespace berth::server {
namespace {

bool has_room(const store::LaunchIndex::Children& children, int cap) {
  return cap == 0 || std::ssize(children.admitted) < cap;
}

// A stopped or purged child's tasks may take a while to end, and the next child must not overlap them.
bool has_live_tasks(const store::State& state, const std::string& key) {
  return std::ranges::any_of(state.allocations_by_job().of(key), [](const Ref<Allocation>& alloc) {
    return !has_ended(*alloc) && is_child(*alloc->job);
  });
}

bool has_work_ahead(const store::State& state, const Ref<Job>& job, const std::string& key) {
  if (!job || !is_child(*job) || is_stopped(*job) || is_template(*job)) return false;
  return state.is_held_back(key) || !state.open_evaluations_by_job().of(key).empty();
}

std::set<std::string> touched_children(const Edit& edit) {
  std::set<std::string> keys;
  for (const store::Change<Job>& change : edit.changes().of<Job>()) {
    if (is_child(change.latest())) keys.insert(change.key);
  }
  for (const store::Change<Evaluation>& change : edit.changes().of<Evaluation>()) {
    std::string key = store::owner_key(change.latest());
    if (const Ref<Job> job = edit.state().find<Job>(key); job && is_child(*job)) keys.insert(std::move(key));
  }
  for (const store::Change<Allocation>& change : edit.changes().of<Allocation>()) {
    const Allocation& alloc = change.latest();
    if (has_ended(alloc) && is_child(*alloc.job)) keys.insert(store::owner_key(alloc));
  }
  return keys;
}

void take_turn(Edit& edit, const Job& child, bool has_begun) {
  const std::string parent_key = store::job_key(*child.namespace_, *child.parent_id);
  const Ref<Job> parent = edit.state().find<Job>(parent_key);
  const int cap = parent ? max_running_of(*parent) : 0;
  const auto& siblings = edit.state().launches().children_of(parent_key);
  edit.put(ChildTurn{.namespace_ = *child.namespace_,
                     .job_id = *child.id,
                     .parent_id = *child.parent_id,
                     .queued = !has_begun && (!siblings.queued.empty() || !has_room(siblings, cap)),
                     .priority = *child.priority,
                     .max_running = cap});
}

}  // namespace

void settle_turns(Edit& edit) {
  const store::State& state = edit.state();
  for (const std::string& key : touched_children(edit)) {
    const Ref<Job> child = state.find<Job>(key);
    const Ref<ChildTurn> turn = state.find<ChildTurn>(key);
    const bool runs = has_live_tasks(state, key);
    const bool will_run = has_work_ahead(state, child, key);
    if (turn && !runs && !will_run) edit.erase(turn);
    if (!turn && will_run) take_turn(edit, *child, runs);
  }
}

bool admit_next_child(Edit& edit, const std::string& parent_key) {
  const store::State& state = edit.state();
  const auto& children = state.launches().children_of(parent_key);
  if (children.queued.empty()) return false;
  const std::string key = children.queued.begin()->child;
  ChildTurn turn = *state.find<ChildTurn>(key);
  const Ref<Job> parent = state.find<Job>(parent_key);
  if (!has_room(children, parent ? max_running_of(*parent) : turn.max_running)) return false;
  turn.queued = false;
  edit.put(std::move(turn));
  start_unless_held_back(edit, *state.find<Job>(key));
  return true;
}

}  // namespace berth::server
