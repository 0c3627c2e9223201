#include "server/recovery/holdings.hpp"

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "server/allocations.hpp"
#include "server/csi_claims.hpp"
#include "volumes/doubt_rules.hpp"
#include "volumes/sharing.hpp"

namespace berth::server {
namespace {

using protocol::HeldClaim;
using protocol::HeldDisk;

// The volume whose secrets the detach needs: the one that the node names, or any other on that disk.
Ref<CsiVolume> volume_on(const store::State& state, const HeldDisk& disk, const HeldClaim& held) {
  const auto is_on_disk = [&](const Ref<CsiVolume>& volume) {
    return volume && volume->external_id == disk.external_id && volume->plugin_id == disk.plugin_id;
  };
  Ref<CsiVolume> named = state.find<CsiVolume>(store::volume_key(held.namespace_, held.volume_id));
  if (is_on_disk(named)) return named;
  for (const auto& [key, volume] : state.table<CsiVolume>().rows()) {
    if (is_on_disk(volume)) return volume;
  }
  return nullptr;
}

// It has no mode, so it serves no new claim and stands in the way of all, until it is detached.
CsiAttachment adopted_attachment(const store::State& state, const Node& node, const HeldDisk& disk,
                                 const CsiClaim& claim) {
  std::string external_node_id = disk.external_node_id;
  const auto instance = node.csi_node_plugins.find(disk.plugin_id);
  if (instance != node.csi_node_plugins.end() && instance->second.node_info)
    external_node_id = instance->second.node_info->id;
  const Ref<CsiPlugin> plugin = state.find<CsiPlugin>(disk.plugin_id);
  const bool attaches = plugin && plugin->controller && plugin->controller->supports_attach_detach;
  return volumes::doubted(CsiAttachment{.id = disk.attachment_id,
                                        .plugin_id = disk.plugin_id,
                                        .external_id = disk.external_id,
                                        .node_id = node.id,
                                        .node_name = node.name,
                                        .external_node_id = external_node_id,
                                        .namespace_ = claim.namespace_,
                                        .volume_id = claim.volume_id,
                                        .needs_controller = attaches && !external_node_id.empty()});
}

// Its allocation is not known, so the node stops that and releases it.
CsiClaim adopted_claim(const store::State& state, const Node& node, const HeldDisk& disk,
                       const HeldClaim& held) {
  const Ref<CsiVolume> volume = volume_on(state, disk, held);
  return {.id = held.id,
          .plugin_id = disk.plugin_id,
          .external_id = disk.external_id,
          .namespace_ = volume ? volume->namespace_ : held.namespace_,
          .volume_id = volume ? volume->id : held.volume_id,
          .job_id = held.job_id,
          .alloc_id = held.alloc_id,
          .request = held.request,
          .node_id = node.id,
          .node_name = node.name,
          .capability = held.capability,
          .read_only = held.read_only,
          .rank = held.generation,
          .step = ClaimStep::withdrawn,
          .is_adopted = true};
}

void keep_attachment(Edit& edit, const Node& node, const HeldDisk& disk, const HeldClaim& held,
                     const CsiClaim& claim) {
  const Ref<CsiAttachment> stored = edit.state().find<CsiAttachment>(disk.attachment_id);
  const bool is_open = stored && stored->step != AttachStep::detached;
  // A detach that began on an operator's word is seen through.
  if (is_open && stored->step == AttachStep::detaching) return;
  CsiAttachment attachment = is_open ? *stored : adopted_attachment(edit.state(), node, disk, claim);
  if (!claim.is_adopted && attachment.capability.access_mode.empty()) {
    attachment.capability = held.capability.access_mode.empty() ? claim.capability : held.capability;
    attachment.mount_options = mount_options_of(edit.state(), claim);
    attachment.read_only = volumes::attaches_read_only(claim) && attachment.capability == claim.capability;
  }
  if (!stored || attachment != *stored) edit.put(std::move(attachment));
}

// A node speaks only for itself, and only of what a restore can have lost.
bool is_credible(const store::State& state, const Node& node, const HeldDisk& disk, const HeldClaim& held) {
  const uint64_t restore_index = state.cluster().restore_index;
  const auto fits = [&](const auto& record) {
    return !record || (record->node_id == node.id && store::disk_key(*record) == store::disk_key(disk));
  };
  const Ref<CsiClaim> claim = state.find<CsiClaim>(held.id);
  return !held.id.empty() && !disk.attachment_id.empty() && held.generation > 0 &&
         held.generation < restore_index && fits(claim) &&
         (!claim || claim->create_index < restore_index || claim->is_adopted) &&
         fits(state.find<CsiAttachment>(disk.attachment_id));
}

void take_held_claim(Edit& edit, const Node& node, const HeldDisk& disk, const HeldClaim& held) {
  const store::State& state = edit.state();
  const Ref<CsiClaim> stored = state.find<CsiClaim>(held.id);
  // The restore of an earlier snapshot may have undone its fence, so it may be in use.
  const bool is_unfenced = stored && stored->step == ClaimStep::revoked && !stored->is_doubted &&
                           !held.is_released && state.find<store::Absentee>(node.id);
  if (stored && stored->generation >= held.generation && !is_unfenced) {
    if (held.is_released && stored->generation == held.generation) edit.erase(stored);
    return;
  }
  CsiClaim claim = stored ? *stored : adopted_claim(state, node, disk, held);
  keep_attachment(edit, node, disk, held, claim);
  if (held.is_released) {
    if (stored) edit.erase(stored);
    return;
  }
  log::warn("node {} holds volume {} for allocation {}, which the restored state did not show",
            quote(node.name), quote(claim.volume_id.text), quote(short_id(claim.alloc_id)));
  if (claim.generation == 0 && !claim.is_adopted) claim.step = ClaimStep::granted;
  if (is_unfenced) {
    claim.step = ClaimStep::withdrawn;
    const Ref<Allocation> alloc = state.find<Allocation>(claim.alloc_id);
    if (alloc && !is_terminal(*alloc)) stop_allocation(edit, *alloc, true);
  }
  claim.attachment_id = disk.attachment_id;
  claim.generation = held.generation;
  edit.put(volumes::doubted(std::move(claim)));
}

// The node has released these, or never heard of their grants. An allocation that still wants one asks anew.
void requeue_all_but(Edit& edit, const Node& node, const std::set<std::string>& held) {
  for (const Ref<CsiClaim>& claim : edit.state().csi_claims_by_node().list(node.id)) {
    if (!claim->is_doubted || held.contains(claim->id)) continue;
    claim->is_adopted ? edit.erase(claim) : static_cast<void>(edit.put(volumes::requeued(*claim)));
  }
}

}  // namespace

void take_holdings(Edit& edit, const std::string& node_id,
                   const std::optional<protocol::Holdings>& holdings) {
  const store::State& state = edit.state();
  if (state.cluster().restore_index == 0) return;
  const Ref<store::Absentee> absentee = state.find<store::Absentee>(node_id);
  if (!holdings) {
    if (!absentee || absentee->is_outdated) return;
    store::Absentee outdated = *absentee;
    outdated.is_outdated = true;
    edit.put(std::move(outdated));
    return;
  }

  const Ref<Node> node = state.find<Node>(node_id);
  std::set<std::string> held;
  for (const HeldDisk& disk : holdings->disks) {
    for (const HeldClaim& claim : disk.claims) {
      held.insert(claim.id);
      if (is_credible(state, *node, disk, claim)) take_held_claim(edit, *node, disk, claim);
    }
  }
  if (!absentee) return;
  // A node that has lost its records needs the grants to find its mounts.
  if (!holdings->has_lost_records) requeue_all_but(edit, *node, held);
  edit.erase(absentee);
}

}  // namespace berth::server
