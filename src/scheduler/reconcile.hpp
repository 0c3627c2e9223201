#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "scheduler/changes.hpp"
#include "scheduler/feasibility.hpp"
#include "scheduler/rollout.hpp"
#include "store/state.hpp"

// Comparing one group of a job with its allocations. No node is chosen and no room is looked at.
namespace berth::scheduler {

// What all groups of a running job are reconciled against.
struct Situation {
  const store::State& state;
  Ref<Job> job;
  const Deployment* deployment = nullptr;  // Of this version, ended or not.
  Timestamp now;
  // Where the allocations of this version are. Older ones are added as they are allowed to stay.
  Distinctness& settled;
};

// `allocations` are the group's own, with those on lost nodes or marked to move already stopped.
GroupChanges reconcile_counted(const Situation& situation, const TaskGroup& group,
                               const Allocations& allocations);
GroupChanges reconcile_per_node(const Situation& situation, const TaskGroup& group,
                                const Allocations& allocations);

// The place of one allocation: an index of a service or batch group, or a node of a system one.
struct Slot {
  Ref<Allocation> holder;       // Live, or failed, or this version's finished work.
  Ref<Allocation> predecessor;  // Lost, unknown, evicted or moved, and still to be linked to its replacement.
  bool is_given_up = false;     // A drain has stopped this version's batch work, which is not run again.
  bool awaits_report = false;   // The node of one that has had a stand-in is back.
};

// Whether it could be a slot's predecessor.
bool awaits_replacement(const Allocation& alloc);

// The rules that both reconcilers share.
class SlotRules {
 public:
  SlotRules(const Situation& situation, const TaskGroup& group);

  const Rollout& rollout() const { return rollout_; }
  const Feasibility& feasibility();

  bool is_current(const Allocation& alloc) const;

  // Whether its tasks differ from those that the job now asks for.
  bool is_obsolete(const Allocation& alloc);

  bool is_holder(const Allocation& alloc) const;

  // Puts it in the slot, if it has any claim. Of two holders, the lesser is stopped.
  void seat(Slot& slot, const Ref<Allocation>& alloc, GroupChanges& changes) const;

  // Counts an allocation of this version on the node, unless a distinct_* constraint objects.
  Objection settle_on(const Node& node);

  // What to place in a slot that has no live holder, if anything. While the rollout is `held`, an
  // empty slot stays empty, and what ran an obsolete version is replaced by that same version.
  std::optional<Placement> refill(const Slot& slot, bool held, GroupChanges& changes);

  // A wrong check takes an instance out of service as surely as a wrong program. So of the updates in place
  // that bring new checks, only as many stay in `changes` as its update_limit allows, and they use that up.
  void pace_new_checks(GroupChanges& changes) const;

  // Whether `changes` bring this version in, as against merely keeping it running.
  bool is_new_work(const Allocations& allocations, const GroupChanges& changes) const;

 private:
  Placement replacement_for(const Ref<Allocation>& previous, bool held);
  bool must_wait(const Postponement& postponement, GroupChanges& changes) const;
  std::optional<Placement> retry(const Ref<Allocation>& failed, bool held, GroupChanges& changes);

  const Situation& situation_;
  const TaskGroup& group_;
  Rollout rollout_;
  std::optional<Feasibility> feasibility_;  // Most evaluations never need it.
  std::map<uint64_t, bool> obsolete_;       // By job_spec_index.
};

}  // namespace berth::scheduler
