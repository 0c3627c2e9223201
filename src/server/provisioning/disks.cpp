#include "server/provisioning/disks.hpp"

#include <ranges>

#include "base/random.hpp"
#include "base/suggest.hpp"
#include "server/csi_claims.hpp"
#include "server/recovery/doubts.hpp"

namespace berth::server {
namespace {

DiskUse use_by(const store::State& state, const CsiClaim& claim) {
  const std::string holder = fmt::format("allocation {} of job {} on node {}", short_id(claim.alloc_id),
                                         quote(claim.job_id), quote(claim.node_name));
  const Ref<Allocation> alloc = state.find<Allocation>(claim.alloc_id);
  if (!alloc || has_ended(*alloc)) {
    std::string cause = release_waits_for(state, claim);
    if (cause.empty()) cause = claim.mount.waits_for;
    if (cause.empty()) cause = claim.mount.setback.error;
    return {DiskUse::Kind::releasing,
            fmt::format("{} has not yet released it{}", holder, cause.empty() ? "" : ": " + cause)};
  }
  if (alloc->desired_status == DesiredStatus::run)
    return {DiskUse::Kind::running, "it is in use by " + holder};
  return {DiskUse::Kind::stopping, fmt::format("it is in use by {}, which is stopping", holder)};
}

}  // namespace

Result<Ref<CsiVolume>> find_csi_volume(const store::State& state, const std::string& namespace_,
                                       const VolumeId& id) {
  Ref<CsiVolume> volume = state.find<CsiVolume>(store::volume_key(namespace_, id));
  if (volume) return volume;
  const Error missing = not_found("volume not found: {} in namespace {}", quote(id.text), quote(namespace_));
  for (const Ref<CsiVolume>& other :
       state.table<CsiVolume>().with_prefix(store::volume_key(namespace_, {}))) {
    if (id.empty() || (other->name.text != id.text && other->external_id.text != id.text)) continue;
    return not_found("{}; that is the {} of the volume with the ID {}", missing.message,
                     other->name.text == id.text ? "name" : "external ID", quote(other->id.text));
  }
  return missing;
}

Result<Ref<CsiPlugin>> find_csi_plugin(const store::State& state, const std::string& plugin_id) {
  Ref<CsiPlugin> plugin = state.find<CsiPlugin>(plugin_id);
  if (plugin) return plugin;
  const std::string hint = did_you_mean(plugin_id, std::views::keys(state.table<CsiPlugin>().rows()));
  return invalid("there is no CSI plugin {}; {}", quote(plugin_id),
                 hint.empty() ? "run its job first, and see `berth plugin status`" : hint);
}

Ref<CsiVolume> latest_of(const store::State& state, const CsiVolume& volume) {
  const Ref<CsiVolume> stored = state.find<CsiVolume>(store::key_of(volume));
  return stored && stored->create_index == volume.create_index ? stored : nullptr;
}

std::string mention(const CsiVolume& volume) {
  if (volume.namespace_ == default_namespace) return "volume " + quote(volume.id.text);
  return fmt::format("volume {} of namespace {}", quote(volume.id.text), quote(volume.namespace_));
}

std::vector<Ref<CsiVolume>> twins_of(const store::State& state, const CsiVolume& volume) {
  std::vector<Ref<CsiVolume>> twins = state.volumes_on_disk(volume.plugin_id, volume.external_id);
  std::erase_if(twins, [&](const Ref<CsiVolume>& other) {
    return other->id == volume.id && other->namespace_ == volume.namespace_;
  });
  return twins;
}

bool awaits_controller(const CsiPlugin& plugin) {
  return plugin.controller_required && !plugin.controller;
}

Status check_ability(const CsiPlugin& plugin, bool CsiControllerInfo::* ability, std::string_view action) {
  if (awaits_controller(plugin)) {
    return make_error(ErrorKind::unavailable, "no controller of plugin {} has been ready yet",
                      quote(plugin.id));
  }
  if (plugin.controller && (*plugin.controller).*ability) return {};
  return invalid("plugin {} {}cannot {}", quote(plugin.id),
                 plugin.controller ? "" : "has no controller, so it ", action);
}

Status check_can_create(const CsiPlugin& plugin, const CsiVolume& volume) {
  Status able =
      check_ability(plugin, &CsiControllerInfo::supports_create_delete,
                    "create volumes; make the disk at the provider, and use `berth volume register`");
  if (able && !volume.clone_id.empty()) {
    able = check_ability(plugin, &CsiControllerInfo::supports_clone, "clone volumes");
  }
  if (able && !volume.snapshot_id.empty()) {
    able = check_ability(plugin, &CsiControllerInfo::supports_create_delete_snapshot, "restore snapshots");
  }
  return able;
}

std::optional<bool> nodes_can_expand(const store::State& state, const std::string& plugin_id) {
  std::optional<bool> can;
  for (const Ref<Node>& node : state.nodes_by_node_plugin().of(plugin_id)) {
    const std::optional<CsiNodeInfo>& info = node->csi_node_plugins.at(plugin_id).node_info;
    if (info) can = can.value_or(false) || info->supports_expand;
  }
  return can;
}

Ref<CsiAttachment> any_attachment_of(const store::State& state, const CsiVolume& volume) {
  for (const Ref<CsiAttachment>& attachment : state.attachments_by_disk().of(store::disk_key(volume))) {
    if (attachment->step != AttachStep::detached) return attachment;
  }
  return nullptr;
}

DiskUse use_of(const store::State& state, const CsiVolume& volume) {
  DiskUse firmest;
  if (volume.external_id.empty()) return firmest;
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().of(store::disk_key(volume))) {
    if (claim->step == ClaimStep::revoked) continue;
    if (DiskUse use = use_by(state, *claim); use.kind > firmest.kind) firmest = std::move(use);
  }
  if (firmest.kind < DiskUse::Kind::running && is_in_doubt(state, volume))
    return {DiskUse::Kind::running, roll_call_waits_for(state, volume)};
  const Ref<CsiAttachment> attachment = any_attachment_of(state, volume);
  if (firmest.kind != DiskUse::Kind::none || !attachment) return firmest;
  const std::string& error = attachment->setback.error;
  return {DiskUse::Kind::releasing,
          fmt::format("it is still attached to node {}{}", quote(attachment->node_name),
                      error.empty() ? "" : " (" + error + ")")};
}

}  // namespace berth::server
