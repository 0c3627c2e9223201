#include "server/drain_volumes.hpp"

#include <algorithm>
#include <set>

#include "base/random.hpp"
#include "base/text.hpp"
#include "scheduler/csi_needs.hpp"

namespace berth::server {
namespace {

bool is_ignored(const Node& node, const Allocation& alloc) {
  return node.drain_strategy->ignore_system_jobs && kind_of(*alloc.job) == JobKind::system;
}

// The plugin's disks that ignored system jobs go on using.
std::set<std::string> staying_disks(const store::State& state, const Node& node,
                                    const std::string& plugin_id) {
  std::set<std::string> disks;
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_node().of(node.id)) {
    const Ref<Allocation> user =
        claim->plugin_id == plugin_id ? state.find<Allocation>(claim->alloc_id) : nullptr;
    if (user && !is_terminal(*user) && is_ignored(node, *user)) disks.insert(store::disk_key(*claim));
  }
  return disks;
}

std::string with_cause(std::string text, const std::string& waits_for, const Setback& setback) {
  const std::string& cause = setback.error.empty() ? waits_for : setback.error;
  return cause.empty() ? text : fmt::format("{} ({})", text, cause);
}

std::string describe_unmount(const CsiClaim& claim) {
  return with_cause(fmt::format("volume {} to be unmounted", quote(claim.volume_id.text)),
                    claim.mount.waits_for, claim.mount.setback);
}

std::string awaited_claim(const store::State& state, const Node& node, const std::string& plugin_id,
                          const std::set<std::string>& staying) {
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_node().of(node.id)) {
    if (claim->plugin_id != plugin_id || staying.contains(store::disk_key(*claim))) continue;
    const Ref<Allocation> user = state.find<Allocation>(claim->alloc_id);
    const bool is_running = user && !has_ended(*user);
    // A plugin cannot outlast its own allocation.
    if (is_running && scheduler::runs_node_plugin(group_of(*user), plugin_id)) continue;
    if (is_running) {
      return fmt::format("allocation {} to stop using volume {}", short_id(claim->alloc_id),
                         quote(claim->volume_id.text));
    }
    if (claim->step != ClaimStep::revoked) return describe_unmount(*claim);
  }
  return "";
}

// Whether a plugin's allocation has the disk in use, so that it stays attached until that has stopped.
bool is_used_by(const store::State& state, const CsiAttachment& attachment, const Allocation& alloc) {
  return std::ranges::count(state.csi_claims_by_alloc().of(alloc.id), attachment.id,
                            &CsiClaim::attachment_id) > 0;
}

std::string describe_detach(const CsiAttachment& attachment) {
  return with_cause(fmt::format("volume {} to be detached from node {}", quote(attachment.volume_id.text),
                                quote(attachment.node_name)),
                    attachment.waits_for, attachment.setback);
}

// One on a draining node does not count, or two could each leave the work to the other.
bool has_lasting_controller(const store::State& state, const std::string& plugin_id) {
  return std::ranges::any_of(state.nodes_by_controller().of(plugin_id), [&](const Ref<Node>& node) {
    const CsiInfo& info = node->csi_controller_plugins.at(plugin_id);
    const Ref<Allocation> alloc = state.find<Allocation>(info.alloc_id);
    return node->status == NodeStatus::ready && !node->drain && info.healthy && alloc && !is_terminal(*alloc);
  });
}

// The last controller may find no node to move to, so it first sees to the nodes that are emptied with its
// own.
std::string awaited_detach_elsewhere(const store::State& state, const Node& own,
                                     const std::string& plugin_id) {
  for (const Ref<Node>& node : state.nodes_by_node_plugin().of(plugin_id)) {
    if (node->id == own.id || node->status != NodeStatus::ready || !node->drain) continue;
    for (const Ref<CsiAttachment>& attachment : state.attachments_by_node().of(node->id)) {
      if (attachment->plugin_id == plugin_id) return describe_detach(*attachment);
    }
  }
  // A node's plugin, and its drain, may have ended before the detach.
  for (const auto& [id, attachment] : state.table<CsiAttachment>().rows()) {
    const bool is_leaving =
        attachment->step == AttachStep::releasing || attachment->step == AttachStep::detaching;
    if (attachment->plugin_id == plugin_id && is_leaving && attachment->setback.failures == 0) {
      return describe_detach(*attachment);
    }
  }
  return "";
}

std::string duty_of(const store::State& state, const Node& node, const Allocation& alloc,
                    const TaskCsiPluginConfig& plugin, bool is_overdue) {
  const std::set<std::string> staying = staying_disks(state, node, plugin.id);
  if (std::string claim = awaited_claim(state, node, plugin.id, staying); !claim.empty()) return claim;
  if (plugin.type == "node" || has_lasting_controller(state, plugin.id)) return "";
  for (const Ref<CsiAttachment>& attachment : state.attachments_by_node().of(node.id)) {
    const bool stays =
        staying.contains(store::disk_key(*attachment)) || is_used_by(state, *attachment, alloc);
    if (attachment->plugin_id == plugin.id && !stays) return describe_detach(*attachment);
  }
  return is_overdue ? "" : awaited_detach_elsewhere(state, node, plugin.id);
}

}  // namespace

bool stays_through_drain(const store::State& state, const Node& node, const Allocation& alloc) {
  if (!node.drain_strategy->ignore_system_jobs) return false;
  return is_ignored(node, alloc) || std::ranges::any_of(group_of(alloc).tasks, [&](const Task& task) {
           const auto& plugin = task.csi_plugin_config;
           return plugin && plugin->type != "controller" && !staying_disks(state, node, plugin->id).empty();
         });
}

std::string remaining_duty(const store::State& state, const Node& node, const Allocation& alloc,
                           bool is_overdue) {
  for (const Task& task : group_of(alloc).tasks) {
    if (!task.csi_plugin_config) continue;
    std::string duty = duty_of(state, node, alloc, *task.csi_plugin_config, is_overdue);
    if (!duty.empty()) return duty;
  }
  return "";
}

std::string remaining_unmount(const store::State& state, const Node& node, bool is_overdue) {
  if (node.status != NodeStatus::ready) return "";
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_node().of(node.id)) {
    const bool is_worth_waiting = !is_overdue || node.csi_node_plugins.contains(claim->plugin_id);
    if (claim->step == ClaimStep::withdrawn && is_worth_waiting) return describe_unmount(*claim);
  }
  return "";
}

bool keeps_a_replacement_waiting(const store::State& state, const Allocation& alloc) {
  const auto is_of_a_replacement = [&](const Ref<CsiClaim>& rival) {
    if (rival->step != ClaimStep::waiting || rival->node_id == alloc.node_id) return false;
    const Ref<Allocation> waiter = state.find<Allocation>(rival->alloc_id);
    return waiter && !is_terminal(*waiter) && !waiter->previous_allocation.empty();
  };
  return std::ranges::any_of(state.csi_claims_by_alloc().of(alloc.id), [&](const Ref<CsiClaim>& claim) {
    return holds_disk(*claim) && claim->capability.access_mode == "single-node-multi-writer" &&
           std::ranges::any_of(state.csi_claims_by_disk().of(store::disk_key(*claim)), is_of_a_replacement);
  });
}

}  // namespace berth::server
