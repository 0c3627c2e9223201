#pragma once

#include <compare>
#include <cstdint>
#include <optional>

#include "scheduler/changes.hpp"
#include "scheduler/fit.hpp"
#include "scheduler/scheduler.hpp"

namespace berth::scheduler {

class Draft;

// By how much a job must outrank those that it evicts, so that near equals do not chase each other.
inline constexpr int preemption_margin = 10;

// Less is better, in this order.
struct Harm {
  int highest_priority = 0;
  int victims = 0;
  int64_t sum_of_priorities = 0;
  auto operator<=>(const Harm&) const = default;
};

// What must leave a node before one more allocation fits there.
struct Clearance {
  Allocations displaced;  // The victims, and those that are on their way out anyway.
  store::NodeUsage vacated;
  Harm harm;
};

// Chooses what one job evicts. Whether that is enough is for NodeRoom's fit check to say.
class Preemptor {
 public:
  Preemptor(const Context& context, const Job& job, const Draft& draft);

  bool is_enabled() const { return is_enabled_; }

  // The lowest priorities that will do, and few of them. Nothing if evicting all it may would not help.
  // `previous` is the allocation being replaced, or null.
  std::optional<Clearance> clear(const NodeRoom& room, const Demand& demand,
                                 const Allocation* previous) const;

 private:
  bool is_leaving(const Allocation& alloc) const;
  bool may_evict(const Allocation& alloc) const;

  const Context& context_;
  const Job& job_;
  const Draft& draft_;
  bool is_enabled_;
};

}  // namespace berth::scheduler
