#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduler/csi_needs.hpp"
#include "scheduler/disconnects.hpp"
#include "scheduler/metrics.hpp"
#include "scheduler/reconcile.hpp"

namespace berth::scheduler {
namespace {

// For system and sysbatch groups, whose slots are the nodes. A canary here replaces the old
// allocation on its node, and `canary` is a percentage of the nodes.
class PerNodeReconciler {
 public:
  PerNodeReconciler(const Situation& situation, const TaskGroup& group)
      : situation_(situation), job_(*situation.job), group_(group), rules_(situation, group) {
    changes_.survey = blank_metrics(job_);
  }

  GroupChanges run(const Allocations& allocations) && {
    for (const Ref<Allocation>& alloc : allocations) {
      rules_.seat(slots_[alloc->node_id], alloc, changes_);
    }
    // What runs has first call on a distinct property, so vacancies are looked at afterwards.
    std::vector<const Node*> vacant;
    for (const auto& [id, node] : situation_.state.table<Node>().rows()) {
      const bool is_open = is_open_to_work(*node);
      const auto slot = slots_.find(id);
      if (slot != slots_.end() && slot->second.holder && !has_ended(*slot->second.holder)) {
        review(slot->second.holder, *node, is_open);
      } else if (is_open) {
        vacant.push_back(node.get());
      }
    }

    const Rollout& rollout = rules_.rollout();
    const int canaries = count_canaries(std::ssize(vacant));
    // After a failure, new nodes go without only if that keeps a bad version from spreading.
    const bool held =
        canaries > 0 || rollout.is_paused() || (rollout.has_failed() && !changes_.updates.empty());
    for (const Node* node : vacant) {
      fill(*node, held);
    }
    limit_updates(canaries);
    changes_.rollout = rollout.with_goals(goal_, canaries);
    changes_.starts_rollout = rules_.is_new_work(allocations, changes_);
    // While canaries are on trial, the limit is theirs.
    if (canaries == 0) rules_.pace_new_checks(changes_);
    return std::move(changes_);
  }

 private:
  bool is_open_to_work(const Node& node) {
    if (!note_candidate(changes_.survey, job_, node)) return must_unmount_on(node);
    const Objection objection = rules_.feasibility().to_starting_on(node);
    if (objection) note_filtered(changes_.survey, node, *objection);
    return !objection;
  }

  // A node plugin returns even to an ineligible node that has its volumes, or they could never leave.
  bool must_unmount_on(const Node& node) {
    if (node.status != NodeStatus::ready || !in_scope(job_, node) || uses_csi(group_)) return false;
    const auto needs_plugin = [&](const Ref<CsiClaim>& claim) {
      // A drain does not wait for a revoked claim, and would stop the plugin again at once.
      return runs_node_plugin(group_, claim->plugin_id) && (claim->step != ClaimStep::revoked || !node.drain);
    };
    return std::ranges::any_of(situation_.state.csi_claims_by_node().of(node.id), needs_plugin) &&
           !rules_.feasibility().to_starting_on(node);
  }

  void review(const Ref<Allocation>& live, const Node& node, bool is_open) {
    if (is_unknown(*live)) return;  // No deployment waits for it. It is looked at again when it reports.
    const bool is_current = rules_.is_current(*live);
    const bool suits = is_open || (in_scope(job_, node) && !rules_.feasibility().to_staying_on(node));
    if (!suits || (!is_current && rules_.settle_on(node))) {
      changes_.stops.push_back({live, reason::node_unsuited});
    } else if (is_current) {
      keep(live);
    } else if (!rules_.is_obsolete(*live)) {
      changes_.in_place.push_back(live);
      ++goal_;
    } else if (is_open) {
      changes_.updates.push_back({.job = situation_.job, .previous = live, .node = &node});
      ++goal_;
    }
  }

  void keep(const Ref<Allocation>& holder) {
    if (!rules_.rollout().includes(*holder)) return;
    members_.push_back(holder);
    ++goal_;
  }

  int count_canaries(int64_t vacancies) const {
    const UpdateStrategy* strategy = rules_.rollout().strategy();
    if (strategy == nullptr) return 0;
    const int64_t share = ((goal_ + vacancies) * *strategy->canary + 99) / 100;
    // As nodes leave, there may be fewer left to try it on.
    const auto on_trial = std::ranges::count_if(slots_, [&](const auto& slot) {
      return is_trial(slot.second.holder) || is_trial(slot.second.predecessor);
    });
    const int64_t possible = on_trial + std::ssize(changes_.updates);
    const int awaited = rules_.rollout().canaries_awaited(static_cast<int>(std::min(share, possible)));
    return static_cast<int>(std::min<int64_t>(awaited, possible));
  }

  bool is_trial(const Ref<Allocation>& alloc) const {
    if (!alloc || !is_on_trial(*alloc, situation_.deployment)) return false;
    const Ref<Node> node = situation_.state.find<Node>(alloc->node_id);
    return node && (accepts_work(*node) || !is_terminal(*alloc));
  }

  void fill(const Node& node, bool held) {
    const Slot& slot = slots_[node.id];
    if (const Objection objection = rules_.settle_on(node)) {
      note_filtered(changes_.survey, node, *objection);
      return;
    }
    std::optional<Placement> placement = rules_.refill(slot, held, changes_);
    if (!placement && slot.holder && rules_.is_current(*slot.holder)) {
      keep(slot.holder);
      return;
    }
    ++goal_;
    if (!placement) return;
    placement->node = &node;
    placement->is_canary = is_trial(placement->previous);
    changes_.placements.push_back(*std::move(placement));
  }

  void limit_updates(int canaries) {
    const auto replacing = std::ranges::count_if(changes_.placements, [&](const Placement& placement) {
      return placement.previous && rules_.rollout().includes(*placement.previous);
    });
    changes_.update_limit = rules_.rollout().update_limit(members_, static_cast<int>(replacing));
    if (canaries == 0) return;
    const auto on_trial =
        std::ranges::count_if(members_, [&](const auto& alloc) { return is_trial(alloc); }) +
        std::ranges::count_if(changes_.placements, &Placement::is_canary);
    changes_.update_limit = std::clamp(canaries - static_cast<int>(on_trial), 0, changes_.update_limit);
    for (Placement& update : changes_.updates) {
      update.is_canary = true;
    }
  }

  const Situation& situation_;
  const Job& job_;
  const TaskGroup& group_;
  SlotRules rules_;
  std::unordered_map<std::string_view, Slot> slots_;  // By node ID.
  Allocations members_;                               // The holders that are in the deployment.
  int goal_ = 0;                                      // The nodes that the deployment must reach.
  GroupChanges changes_;
};

}  // namespace

GroupChanges reconcile_per_node(const Situation& situation, const TaskGroup& group,
                                const Allocations& allocations) {
  return PerNodeReconciler(situation, group).run(allocations);
}

}  // namespace berth::scheduler
