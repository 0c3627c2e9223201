#include "server/provisioning/revision.hpp"

#include <algorithm>
#include <utility>

#include "base/random.hpp"
#include "model/csi_volume_rules.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/intents.hpp"

namespace berth::server {
namespace {

// The zero value names nothing.
template <class T>
void take_if_named(T& field, const T& named) {
  if (named != T{}) field = named;
}

void revise_mount_options(std::optional<CsiMountOptions>& options, const CsiMountOptions& named) {
  CsiMountOptions revised = options.value_or(CsiMountOptions{});
  take_if_named(revised.fs_type, named.fs_type);
  const bool is_redacted = named.mount_flags == StringList{std::string(redacted)};
  if (!is_redacted && (named.mount_flags.written || !named.mount_flags.empty())) {
    revised.mount_flags = named.mount_flags;
  }
  if (revised != options.value_or(CsiMountOptions{})) options = std::move(revised);
}

StringMap revised_secrets(const StringMap& stored, StringMap named) {
  for (auto& [key, value] : named) {
    if (value == redacted && stored.contains(key)) value = stored.at(key);
  }
  return named.empty() ? stored : named;
}

CsiVolume overlay(CsiVolume volume, const CsiVolume& spec, VolumeOrigin origin) {
  take_if_named(volume.name, spec.name);
  take_if_named(volume.plugin_id, spec.plugin_id);
  take_if_named(volume.requested_capacity_min, spec.requested_capacity_min);
  if (volume.requested_capacity_max < volume.requested_capacity_min) volume.requested_capacity_max = 0;
  take_if_named(volume.requested_capacity_max, spec.requested_capacity_max);
  take_if_named(volume.requested_capabilities, spec.requested_capabilities);
  if (spec.mount_options) revise_mount_options(volume.mount_options, *spec.mount_options);
  if (spec.requested_topologies.value_or(CsiTopologyRequest{}) != CsiTopologyRequest{}) {
    volume.requested_topologies = spec.requested_topologies;
  }
  take_if_named(volume.clone_id, spec.clone_id);
  take_if_named(volume.snapshot_id, spec.snapshot_id);
  take_if_named(volume.parameters, spec.parameters);
  volume.secrets = revised_secrets(volume.secrets, spec.secrets);
  // As at the first create, what the plugin said wins.
  take_if_named(volume.context,
                origin == VolumeOrigin::created ? merged(spec.context, volume.context) : spec.context);
  return volume;
}

// The first field that differs although the disk was made with it. Empty if there is none.
std::string_view fixed_field_changed(const CsiVolume& stored, const CsiVolume& revised) {
  if (revised.plugin_id != stored.plugin_id) return "plugin_id";
  if (revised.name != stored.name) return "name";
  if (stored.intent == VolumeIntent::creating) return "";
  if (revised.parameters != stored.parameters) return "parameters";
  if (revised.snapshot_id != stored.snapshot_id) return "snapshot_id";
  if (revised.clone_id != stored.clone_id) return "clone_id";
  if (revised.requested_topologies != stored.requested_topologies) return "topology_request";
  return "";
}

bool differs_beyond_secrets(const CsiVolume& stored, CsiVolume revised) {
  revised.secrets = stored.secrets;
  return revised != stored;
}

// The mount options may be the cause, so they can be corrected under it.
bool fails_to_mount(const CsiClaim& claim) {
  const MountStatus& mount = claim.mount;
  return mount.setback.failures > 0 &&
         (mount.step == MountStep::staging || mount.step == MountStep::publishing);
}

Status check_offline(const store::State& state, const CsiVolume& volume) {
  const std::string refusal =
      fmt::format("plugin {} grows only a volume that is not in use", quote(volume.plugin_id));
  if (const DiskUse use = use_of(state, volume); use.kind == DiskUse::Kind::running) {
    return make_error(ErrorKind::conflict, "{}, and {}; stop that first", refusal, use.holder);
  }
  if (const auto twins = twins_of(state, volume); !twins.empty()) {
    return make_error(ErrorKind::conflict, "{}, and {} names the same disk; deregister that first", refusal,
                      mention(*twins.front()));
  }
  return {};
}

}  // namespace

Result<CsiVolume> revise(const CsiVolume& stored, const CsiVolume& spec, VolumeOrigin origin) {
  CsiVolume revised = overlay(stored, spec, origin);
  if (const std::string_view field = fixed_field_changed(stored, revised); !field.empty()) {
    return invalid("the {} of {} cannot change; deregister or delete the volume first, or use another ID",
                   field, mention(stored));
  }
  const bool is_creating = stored.intent == VolumeIntent::creating;
  // A call that may still be running is repeated as it was.
  const bool must_wait =
      is_creating && (origin == VolumeOrigin::registered ||
                      (!stored.unanswered_by.empty() && differs_beyond_secrets(stored, revised)));
  if (must_wait || stored.intent == VolumeIntent::deleting) {
    return make_error(ErrorKind::conflict, "{} is still being {}; see `berth volume status`", mention(stored),
                      participle_of(stored.intent));
  }
  return revised;
}

Status check_against_use(const store::State& state, const CsiVolume& stored, const CsiVolume& revised) {
  const auto drops = [&](const VolumeCapability& capability) {
    return std::ranges::count(stored.requested_capabilities, capability) > 0 &&
           std::ranges::count(revised.requested_capabilities, capability) == 0;
  };
  for (const Ref<CsiClaim>& claim : state.csi_claims_by_disk().of(store::disk_key(stored))) {
    if (claim->volume_id != stored.id || claim->namespace_ != stored.namespace_ || !holds_disk(*claim))
      continue;
    const std::string user =
        fmt::format("allocation {} of job {}", short_id(claim->alloc_id), quote(claim->job_id));
    if (revised.mount_options != stored.mount_options && !fails_to_mount(*claim)) {
      return make_error(ErrorKind::conflict,
                        "the mount_options of {} cannot change while it is in use by {}; stop that first",
                        mention(stored), user);
    }
    if (drops(claim->capability)) {
      return make_error(ErrorKind::conflict, "{} must keep the capability {}, {} while that is in use by {}",
                        mention(stored), claim->capability.access_mode, claim->capability.attachment_mode,
                        user);
    }
  }
  return {};
}

Status plan_growth(const store::State& state, const CsiPlugin& plugin, const CsiVolume& stored,
                   CsiVolume& revised) {
  const int64_t most = revised.requested_capacity_max;
  if (most != stored.requested_capacity_max && most > 0 && most < stored.capacity) {
    return invalid("capacity_max is below the {} bytes that {} has, and a volume cannot shrink",
                   stored.capacity, mention(stored));
  }
  const int64_t wanted = revised.requested_capacity_min;
  if (wanted <= std::max(stored.capacity, stored.requested_capacity_min)) return {};

  const Status by_controller = check_ability(plugin, &CsiControllerInfo::supports_expand, "grow volumes");
  const bool by_nodes = !awaits_controller(plugin) && nodes_can_expand(state, plugin.id).value_or(false);
  if (!by_controller && !by_nodes) {
    // Shares and buckets have no size, so there is nothing to grow.
    return stored.capacity == 0 && !awaits_controller(plugin) ? Status() : by_controller;
  }
  const bool offline = plugin.expansion == CsiExpansion::offline;
  if (Status idle = offline ? check_offline(state, stored) : Status(); !idle) return idle;
  if (!by_controller) {
    revised.capacity = revised.pending_node_capacity = wanted;
    return {};
  }
  revised.intent = offline ? VolumeIntent::expanding_offline : VolumeIntent::expanding;
  revised.setback = {};
  return {};
}

void share_capacity(Edit& edit, const CsiVolume& grown) {
  for (const Ref<CsiVolume>& stored : twins_of(edit.state(), grown)) {
    CsiVolume twin = *stored;
    twin.capacity = grown.capacity;
    twin.pending_node_capacity = std::max(twin.pending_node_capacity, grown.pending_node_capacity);
    edit.put(std::move(twin));
  }
}

}  // namespace berth::server
