#include "server/recovery/sweeps.hpp"

#include <functional>

#include "base/log.hpp"
#include "server/csi_claims.hpp"
#include "server/recovery/doubts.hpp"
#include "volumes/sharing.hpp"

namespace berth::server {
namespace {

// An attach that was under way at the restore may land this late.
constexpr Duration time_to_keep_sweeping = 15min;
constexpr int refusals_before_sweep = 2;

void detach_unrecorded(Edit& edit, const CsiVolume& volume,
                       const std::function<bool(const std::string& external_node_id)>& is_suspect) {
  const store::State& state = edit.state();
  std::set<std::string> recorded;
  for (const Ref<CsiAttachment>& attachment : state.attachments_by_disk().of(store::disk_key(volume))) {
    if (attachment->step != AttachStep::detached) recorded.insert(attachment->external_node_id);
  }
  for (const Ref<Node>& node : state.nodes_by_node_plugin().of(volume.plugin_id)) {
    const std::optional<CsiNodeInfo>& info = node->csi_node_plugins.at(volume.plugin_id).node_info;
    if (!info || !is_suspect(info->id) ||
        !can_reach(info->accessible_topology.value_or(CsiTopology()), volume))
      continue;
    if (!recorded.insert(info->id).second) continue;
    log::info("volume {} may have been left on node {} before the restore; detaching it",
              quote(volume.id.text), quote(node->name));
    edit.put(CsiAttachment{.id = edit.new_id(),
                           .plugin_id = volume.plugin_id,
                           .external_id = volume.external_id,
                           .node_id = node->id,
                           .node_name = node->name,
                           .external_node_id = info->id,
                           .namespace_ = volume.namespace_,
                           .volume_id = volume.id,
                           .needs_controller = true,
                           .step = AttachStep::detaching,
                           .may_be_attached = true,
                           .was_not_found = true});  // So a machine that is gone holds up nothing.
  }
}

}  // namespace

void sweep_listed(Edit& edit, const CsiVolume& volume, const std::set<std::string>& published) {
  const auto unswept = edit.state().find<store::UnsweptDisk>(store::disk_key(volume));
  if (!unswept) return;
  detach_unrecorded(edit, volume, [&](const std::string& id) { return published.contains(id); });
  if (edit.now() - unswept->since > time_to_keep_sweeping) edit.erase(unswept);
}

void sweep_if_refused(Edit& edit, const CsiAttachment& attachment) {
  const auto unswept = edit.state().find<store::UnsweptDisk>(store::disk_key(attachment));
  const Ref<CsiVolume> volume = volume_of(edit.state(), attachment);
  if (!unswept || !volume || volumes::is_multi_node(attachment.capability)) return;
  const bool is_refused =
      attachment.unanswered_by.empty() && attachment.setback.failures >= refusals_before_sweep;
  if (is_refused) detach_unrecorded(edit, *volume, [](const std::string&) { return true; });
  if (is_refused || attachment.step == AttachStep::attached) edit.erase(unswept);
}

}  // namespace berth::server
