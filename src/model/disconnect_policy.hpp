#pragma once

#include <optional>

#include "model/allocation.hpp"

namespace berth {

// Which of the two stays when an allocation that was replaced comes back.
enum class Reconcile { best_score, keep_original, keep_replacement, longest_running };

// A group's `disconnect` block and its older spellings, as one. The block wins where both speak.
struct DisconnectPolicy {
  std::optional<Duration> lost_after;
  std::optional<Duration> stop_on_client_after;
  bool replace = true;
  Reconcile reconcile = Reconcile::best_score;
};

// As it applies to the allocation. Those of system jobs never stop themselves.
DisconnectPolicy disconnect_policy_of(const Allocation& alloc);

}  // namespace berth
