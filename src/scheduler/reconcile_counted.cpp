#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "scheduler/disconnects.hpp"
#include "scheduler/reconcile.hpp"

namespace berth::scheduler {
namespace {

// Canaries beyond `count` are stopped at promotion, so few are of use, and each one costs a slot.
constexpr int most_spare_canaries = 100;

// For service and batch groups, whose slots are the indexes below `count`. A canary has a slot
// beside the old allocation of the same index, and takes that one's place when it is promoted.
class CountedReconciler {
 public:
  CountedReconciler(const Situation& situation, const TaskGroup& group)
      : situation_(situation),
        job_(*situation.job),
        group_(group),
        rules_(situation, group),
        slots_(*group.count) {}

  GroupChanges run(const Allocations& allocations) && {
    for (const Ref<Allocation>& alloc : allocations) {
      seat(alloc);
    }
    sort_out_old_versions();

    const Rollout& rollout = rules_.rollout();
    const int canaries = rollout.canaries_awaited(canaries_if_new());
    const bool halted = rollout.is_paused() || rollout.has_failed();
    for (int index = 0; index < std::ssize(slots_); ++index) {
      fill(slots_[index], index, halted || canaries > 0);
    }
    if (canaries > 0 && !rollout.has_failed()) fill_canaries(canaries);

    changes_.update_limit = canaries > 0 ? 0 : rollout.update_limit(holders(), vacancies_filled());
    set_goals(allocations, canaries);
    rules_.pace_new_checks(changes_);
    return std::move(changes_);
  }

 private:
  void seat(const Ref<Allocation>& alloc) {
    if (Slot* slot = slot_for(*alloc)) {
      rules_.seat(*slot, alloc, changes_);
    } else if (rules_.is_holder(*alloc) || !is_terminal(*alloc)) {
      changes_.stops.push_back({alloc, is_unpromoted(*alloc) ? reason::canary_dropped : reason::not_needed});
    }
  }

  // Null if there is no longer a place for it.
  Slot* slot_for(const Allocation& alloc) {
    const int index = index_of(alloc);
    if (!is_unpromoted(alloc)) return index < std::ssize(slots_) ? &slots_[index] : nullptr;
    const bool trial_goes_on = rules_.rollout().includes(alloc) && is_active(*situation_.deployment);
    return trial_goes_on ? &canary_slots_[index] : nullptr;
  }

  bool is_unpromoted(const Allocation& alloc) const {
    return is_canary(alloc) &&
           is_on_trial(alloc, situation_.state.find<Deployment>(alloc.deployment_id).get());
  }

  void sort_out_old_versions() {
    for (int index = 0; index < std::ssize(slots_); ++index) {
      const Ref<Allocation>& holder = slots_[index].holder;
      // One that is out of reach can be neither updated nor stopped.
      if (!holder || rules_.is_current(*holder) || is_unknown(*holder)) continue;
      if (has_ended(*holder)) {
        if (rules_.is_obsolete(*holder)) obsolete_indexes_.push_back(index);
      } else if (!rules_.is_obsolete(*holder) && settle(*holder)) {
        changes_.in_place.push_back(holder);
      } else {
        obsolete_indexes_.push_back(index);
        changes_.updates.push_back({.index = index, .job = situation_.job, .previous = holder});
      }
    }
    // Replacing what does not run yet costs nothing, so that goes first.
    std::ranges::sort(changes_.updates, {}, [](const Placement& update) {
      const Allocation& old = *update.previous;
      return std::pair(old.client_status == ClientStatus::running && health_of(old) != false, update.index);
    });
  }

  // Lets it stay on its node under the new version, if that allows.
  bool settle(const Allocation& alloc) {
    const Node& node = *situation_.state.find<Node>(alloc.node_id);
    return in_scope(job_, node) && !rules_.feasibility().to_staying_on(node) && !rules_.settle_on(node);
  }

  int canaries_if_new() const {
    const UpdateStrategy* strategy = rules_.rollout().strategy();
    if (strategy == nullptr || obsolete_indexes_.empty()) return 0;
    return std::min(*strategy->canary, *group_.count + most_spare_canaries);
  }

  void fill(const Slot& slot, int index, bool held, bool is_canary = false) {
    std::optional<Placement> placement = rules_.refill(slot, held, changes_);
    if (!placement) return;
    placement->index = index;
    placement->is_canary = is_canary;
    changes_.placements.push_back(*std::move(placement));
  }

  // Canaries take the indexes of obsolete allocations first, then the lowest that are left.
  void fill_canaries(int wanted) {
    const auto has_enough = [&] { return std::ssize(canary_slots_) >= wanted; };
    for (const int index : obsolete_indexes_) {
      if (!has_enough()) canary_slots_.try_emplace(index);
    }
    for (int index = 0; !has_enough(); ++index) {
      canary_slots_.try_emplace(index);
    }
    for (const auto& [index, slot] : canary_slots_) {
      fill(slot, index, rules_.rollout().is_paused(), true);
    }
  }

  Allocations holders() const {
    Allocations found;
    if (changes_.updates.empty() && changes_.in_place.empty()) return found;
    for (const Slot& slot : slots_) {
      if (slot.holder) found.push_back(slot.holder);
    }
    return found;
  }

  // Holders that failed in this deployment count against max_parallel already.
  int vacancies_filled() const {
    return static_cast<int>(std::ranges::count_if(changes_.placements, [&](const Placement& placement) {
      return !placement.is_reschedule || !rules_.rollout().includes(*placement.previous);
    }));
  }

  void set_goals(const Allocations& allocations, int canaries) {
    const Rollout& rollout = rules_.rollout();
    const auto outside_deployment = std::ranges::count_if(slots_, [&](const Slot& slot) {
      if (!slot.holder || rollout.includes(*slot.holder)) return false;
      return rules_.is_current(*slot.holder) || is_unknown(*slot.holder);
    });
    changes_.rollout = rollout.with_goals(*group_.count - static_cast<int>(outside_deployment), canaries);
    changes_.starts_rollout = rules_.is_new_work(allocations, changes_);
  }

  const Situation& situation_;
  const Job& job_;
  const TaskGroup& group_;
  SlotRules rules_;
  std::vector<Slot> slots_;
  std::map<int, Slot> canary_slots_;
  std::vector<int> obsolete_indexes_;
  GroupChanges changes_;
};

}  // namespace

GroupChanges reconcile_counted(const Situation& situation, const TaskGroup& group,
                               const Allocations& allocations) {
  return CountedReconciler(situation, group).run(allocations);
}

}  // namespace berth::scheduler
