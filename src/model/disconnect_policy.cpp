#include "model/disconnect_policy.hpp"

namespace berth {
namespace {

std::optional<Duration> first_positive(std::optional<Duration> preferred, std::optional<Duration> older) {
  if (preferred > 0s) return preferred;
  return older > 0s ? older : std::nullopt;
}

Reconcile rule_named(const std::optional<std::string>& name) {
  if (name == "keep_original") return Reconcile::keep_original;
  if (name == "keep_replacement") return Reconcile::keep_replacement;
  return name == "longest_running" ? Reconcile::longest_running : Reconcile::best_score;
}

}  // namespace

DisconnectPolicy disconnect_policy_of(const Allocation& alloc) {
  const TaskGroup& group = group_of(alloc);
  const DisconnectStrategy block = group.disconnect.value_or(DisconnectStrategy());
  DisconnectPolicy policy{
      .lost_after = first_positive(block.lost_after, group.max_client_disconnect),
      .stop_on_client_after = first_positive(block.stop_on_client_after, group.stop_after_client_disconnect),
      .replace = block.replace != false && group.prevent_reschedule_on_lost != true,
      .reconcile = rule_named(block.reconcile),
  };
  if (runs_on_every_node(*alloc.job)) policy.stop_on_client_after.reset();
  return policy;
}

}  // namespace berth
