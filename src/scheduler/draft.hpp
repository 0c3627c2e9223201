#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "scheduler/changes.hpp"
#include "scheduler/placer.hpp"
#include "scheduler/scheduler.hpp"

namespace berth::scheduler {

// A plan in the making. Several changes to one allocation become one new value.
class Draft {
 public:
  Draft(const Context& context, const Evaluation& eval) : context_(context), eval_(eval) {}

  // These return the new value, valid until the next change.
  const Allocation& stop(const Allocation& alloc, std::string_view reason);
  const Allocation& lose(const Allocation& alloc);
  const Allocation& move_away(const Allocation& alloc, std::string_view reason);
  // The two halves of a takeover.
  const Allocation& relieve(const Allocation& incumbent, const Allocation& successor);
  const Allocation& release(const Allocation& successor);
  const Allocation& mark_unknown(const Allocation& alloc);
  // The two halves of a reunion.
  const Allocation& reinstate(const Allocation& alloc);
  const Allocation& dismiss(const Allocation& alloc, const Allocation& kept);

  // Whether the plan so far stops or evicts it.
  bool stops(const std::string& alloc_id) const;
  // Whether the plan has given its room to its replacement.
  bool hands_over(const std::string& alloc_id) const { return handed_over_.contains(alloc_id); }

  void update_in_place(const Allocation& alloc, const Ref<Job>& job);
  void postpone(const Postponement& postponement);
  void place(const Placement& placement, std::string_view group, Spot spot);
  void note_failure(std::string_view group, PlacementMetrics why, int waiting);

  // Asks for another evaluation at that time or just after, and returns its ID.
  const std::string& follow_up(Trigger trigger, Timestamp when);

  void cancel(Deployment deployment, std::string_view why);

  // From here on, allocations of the deployment's version and groups join it.
  void roll_out(Deployment deployment) { deployment_ = std::move(deployment); }

  // Takes one allocation off what the deployment waits for, but never the last.
  void lower_goal(std::string_view group);

  void expect_group(std::string_view group) { plan_.queued.emplace(group, 0); }

  // An allocation is dear to move.
  void expect_placements(size_t count) { plan_.allocations.reserve(plan_.allocations.size() + count); }

  void note_intent(std::string_view group, const DesiredUpdates& intent) {
    plan_.intents.emplace(group, intent);
  }

  Plan finish() &&;

 private:
  Allocation& edit(const Allocation& alloc);
  void displace(const Allocations& displaced, Allocation& newcomer);
  DeploymentState* join_deployment(Allocation& alloc);

  const Context& context_;
  const Evaluation& eval_;
  Plan plan_;
  std::unordered_map<std::string, size_t> edited_;  // ID -> place in plan_.allocations.
  std::unordered_set<std::string> evicted_;
  std::unordered_set<std::string> handed_over_;
  std::optional<Deployment> deployment_;
  std::map<Timestamp, std::string> follow_ups_;  // Stored and planned.
};

}  // namespace berth::scheduler
