#include "server/failover/coverage.hpp"

#include <algorithm>

#include "model/disconnect_policy.hpp"
#include "model/plugin_tasks.hpp"
#include "model/volume_rules.hpp"
#include "scheduler/csi_needs.hpp"
#include "volumes/fence_rules.hpp"
#include "volumes/lease_rules.hpp"

namespace berth::server {
namespace {

// As the node sees it, but from the claims, which outlive the allocation.
bool is_of_exclusive_user(const store::State& state, const CsiClaim& claim) {
  return std::ranges::any_of(state.csi_claims_by_alloc().of(claim.alloc_id), [](const Ref<CsiClaim>& one) {
    return volumes::is_exclusive(one->capability.access_mode, one->read_only);
  });
}

std::string why_job_spares(const store::State& state, const CsiClaim& claim) {
  const Ref<Allocation> alloc = state.find<Allocation>(claim.alloc_id);
  if (!alloc) return "";
  if (runs_on_every_node(*alloc->job)) return "a system job is not replaced on another node";
  const DisconnectPolicy policy = disconnect_policy_of(*alloc);
  if (!policy.replace) return "its group has `replace = false`";
  return policy.lost_after ? "its group's `lost_after` asks that it outlast a bad link" : "";
}

// Room, eligibility and the health of plugins are left out of account, as they change from one minute to the
// next.
bool could_run_elsewhere(const store::State& state, const Allocation& alloc, const std::string& plugin_id) {
  if (plugin_id == built_in_csi_plugin) return false;
  const scheduler::Feasibility feasibility(*alloc.job, group_of(alloc));
  const scheduler::CsiNeeds needs(state, *alloc.job, group_of(alloc), index_of(alloc));
  const auto reaches_volumes = [&](const Node& node) {
    return !needs.to_any_node() && std::ranges::all_of(needs.all(), [&](const scheduler::CsiNeed& need) {
      const auto plugin = node.csi_node_plugins.find(need.volume->plugin_id);
      return plugin != node.csi_node_plugins.end() &&
             scheduler::is_reachable(need.volume->topologies,
                                     plugin->second.node_info.value_or(CsiNodeInfo()));
    });
  };
  return std::ranges::any_of(state.nodes_by_node_plugin().of(plugin_id), [&](const Ref<Node>& node) {
    return node->id != alloc.node_id && node->status == NodeStatus::ready &&
           scheduler::in_scope(*alloc.job, *node) && reaches_volumes(*node) &&
           !feasibility.to_starting_on(*node);
  });
}

std::string why_it_stays(const store::State& state, const CsiClaim& claim) {
  if (std::string spared = why_job_spares(state, claim); !spared.empty()) return spared;
  return volumes::why_not_bound(state.find<NodeLease>(claim.node_id).get(), claim.alloc_id);
}

std::string failover_by_time(const store::State& state, const CsiClaim& claim) {
  if (claim.plugin_id == built_in_csi_plugin) return "it does not move by itself, since it is a local volume";
  if (const std::string why = why_it_stays(state, claim); !why.empty())
    return "it does not move by itself, since " + why;
  const NodeLease& lease = *state.find<NodeLease>(claim.node_id);
  if (!lease.obstacle.empty()) return "it cannot move safely, since " + lease.obstacle;
  return "it moves by itself once the node's lease has run out";
}

}  // namespace

StringMap exemptions_on(const store::State& state, const std::string& node_id) {
  StringMap exemptions;
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_node().of(node_id)) {
    const Ref<Allocation> alloc = state.find<Allocation>(claim->alloc_id);
    if (!alloc || !volumes::has_exclusive_volume(*alloc) || exemptions.contains(alloc->id)) continue;
    std::string why = why_job_spares(state, *claim);
    if (why.empty() && !could_run_elsewhere(state, *alloc, claim->plugin_id))
      why = "no other node suits its constraints and its volumes";
    if (!why.empty()) exemptions.emplace(alloc->id, std::move(why));
  }
  return exemptions;
}

bool is_with_node(const CsiClaim& claim) {
  return claim.step == ClaimStep::granted || claim.step == ClaimStep::withdrawn;
}

bool may_be_taken(const store::State& state, const CsiClaim& claim) {
  return is_with_node(claim) && why_job_spares(state, claim).empty();
}

bool is_covered(const store::State& state, const CsiClaim& claim) {
  return is_with_node(claim) && is_of_exclusive_user(state, claim) && why_it_stays(state, claim).empty();
}

bool is_covered_beside_server(const store::State& state, const Node& node,
                              const std::vector<std::string>& servers) {
  const auto host_in = [](std::string_view address) { return address.substr(0, address.rfind(':')); };
  return std::ranges::count(servers, host_in(node.http_addr), host_in) > 0 &&
         std::ranges::any_of(state.csi_claims_by_node().of(node.id),
                             [&](const Ref<CsiClaim>& claim) { return is_covered(state, *claim); });
}

std::string failover_of(const store::State& state, const CsiClaim& claim) {
  if (!is_with_node(claim) || !is_of_exclusive_user(state, claim)) return "";
  const Ref<NodeLease> lease = state.find<NodeLease>(claim.node_id);
  std::string by_time = failover_by_time(state, claim);
  if (!lease || lease->command_error.empty()) return by_time;
  return fmt::format("{}; the fence command failed: {}", by_time, lease->command_error);
}

}  // namespace berth::server
