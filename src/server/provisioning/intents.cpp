#include "server/provisioning/intents.hpp"

#include <algorithm>
#include <utility>

#include "model/csi_volume_rules.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/homes.hpp"
#include "volumes/retry.hpp"

namespace berth::server {
namespace {

using csi::Code;

csi::CapacityRange range_of(const CsiVolume& volume) {
  return {volume.requested_capacity_min, volume.requested_capacity_max};
}

std::optional<CsiTopologyRequest> topology_for(const CsiVolume& volume, const CsiInfo& controller) {
  if (!controller.requires_topologies) return std::nullopt;
  if (!home_of(volume).empty()) return CsiTopologyRequest{.required = volume.topologies};
  if (volume.requested_topologies == CsiTopologyRequest{}) return std::nullopt;
  return volume.requested_topologies;
}

Verdict finished(CsiVolume volume) {
  volume.intent = VolumeIntent::none;
  volume.setback = {};
  return {std::move(volume), Status()};
}

Verdict forgotten(Status answer = {}) {
  return {std::nullopt, std::move(answer)};
}

// This call made no disk. Whether an earlier one did, only the volume can tell.
Verdict creation_refused(CsiVolume volume, const Attempt& attempt, const Error& why,
                         std::optional<Duration> pause) {
  if (!may_have_disk(volume) && volume.intent == VolumeIntent::deleting) return forgotten();
  if (!may_have_disk(volume) && attempt.is_awaited) return forgotten(why);
  volume.intent = VolumeIntent::creating;
  volume.setback.error = why.message;
  const Error answer = make_error(
      why.kind,
      "{}\nAn earlier attempt may have made a disk with the name {}, so the volume stays. Submit it again "
      "mended, or forget it with `berth volume deregister -force`.",
      why.message, quote(volume.name.text));
  return {std::move(volume), answer, pause};
}

Verdict created(const store::State& state, CsiVolume volume, const Attempt& attempt,
                const csi::Volume& disk) {
  volume.external_id = disk.id;
  volume.setback = {};
  if (const auto twins = twins_of(state, volume); !twins.empty()) {
    volume.external_id = {};
    const Error why = make_error(ErrorKind::conflict,
                                 "the plugin answered the name {} with the disk {}, which {} already has",
                                 quote(volume.name.text), quote(disk.id.text), mention(*twins.front()));
    return creation_refused(std::move(volume), attempt, why, std::nullopt);
  }
  volume.capacity = disk.capacity_bytes;
  volume.context = merged(volume.context, disk.context);
  if (!disk.topologies.empty()) volume.topologies = disk.topologies;
  return volume.intent == VolumeIntent::deleting ? Verdict{std::move(volume)} : finished(std::move(volume));
}

Verdict expanded(const store::State& state, CsiVolume volume, int64_t asked, const csi::Expanded& disk) {
  volume.capacity = std::max(volume.capacity, disk.capacity_bytes > 0 ? disk.capacity_bytes : asked);
  if (disk.node_expansion_required && nodes_can_expand(state, volume.plugin_id).value_or(true)) {
    volume.pending_node_capacity = volume.capacity;
  }
  volume.setback = {};
  const bool has_more_to_do = volume.intent == VolumeIntent::deleting ||
                              volume.requested_capacity_min > std::max(asked, volume.capacity);
  return has_more_to_do ? Verdict{std::move(volume)} : finished(std::move(volume));
}

// The disk is as it was, and the volume is free for use again.
Verdict given_up(CsiVolume volume, const Attempt& attempt, const Error& why) {
  // So that the same file can be submitted again, and the volume's own specification asks for nothing.
  if (volume.intent != VolumeIntent::deleting) volume.requested_capacity_min = volume.capacity;
  volume.intent = VolumeIntent::none;
  volume.setback = {.error = attempt.is_awaited ? "" : why.message};
  return {std::move(volume), why};
}

// A plugin that had the disk would have answered with it, unless it doubted the caller or the disk differs.
bool proves_no_disk(Code code) {
  return code != Code::unauthenticated && code != Code::permission_denied && code != Code::already_exists;
}

Verdict failed(CsiVolume volume, const Attempt& attempt, const csi::Failure& failure) {
  const bool is_deleting = volume.intent == VolumeIntent::deleting;
  if (is_deleting && std::holds_alternative<csi::ControllerExpandVolume>(attempt.call))
    return {std::move(volume)};

  const Error why = csi::to_error(csi::rpc_of(attempt.call), failure);
  const std::optional<Duration> pause =
      volumes::pause_after(failure, attempt.number, volumes::Direction::taking);
  if (!is_refusal(failure)) {
    volume.setback.error = why.message;
    if (failure.reach != csi::Reach::not_sent) ++volume.setback.failures;
    return {std::move(volume), std::nullopt, pause};
  }
  if (!volume.external_id.empty()) {
    return is_deleting && failure.code == Code::not_found ? forgotten()
                                                          : given_up(std::move(volume), attempt, why);
  }
  if (is_deleting && proves_no_disk(failure.code)) return forgotten();
  if (!attempt.unanswered_before.empty()) ++volume.setback.failures;
  return creation_refused(std::move(volume), attempt, why, pause);
}

}  // namespace

std::string_view participle_of(VolumeIntent intent) {
  if (intent == VolumeIntent::creating) return "created";
  return intent == VolumeIntent::deleting ? "deleted" : "expanded";
}

bool may_have_disk(const CsiVolume& volume) {
  return !volume.external_id.empty() || !volume.unanswered_by.empty() || volume.setback.failures > 0;
}

bool is_refusal(const csi::Failure& failure) {
  if (!csi::is_definite(failure)) return false;
  switch (failure.code) {
    case Code::invalid_argument:
    case Code::not_found:
    case Code::already_exists:
    case Code::permission_denied:
    case Code::resource_exhausted:
    case Code::failed_precondition:
    case Code::out_of_range:
    case Code::unimplemented:
    case Code::unauthenticated:
      return true;
    default:
      return false;
  }
}

std::string turn_subject(const CsiVolume& volume) {
  const std::string disk = store::disk_key(volume);
  return volume.external_id.empty() ? disk + store::key_separator + volume.name.text : disk;
}

std::vector<csi::Capability> capabilities_of(const CsiVolume& volume, const CsiControllerInfo& controller) {
  std::vector<csi::Capability> capabilities;
  for (const VolumeCapability& modes : volume.requested_capabilities) {
    csi::Capability capability =
        csi::capability_for(modes, volume.mount_options, controller.supports_single_node_multi_writer);
    if (std::ranges::count(capabilities, capability) == 0) capabilities.push_back(std::move(capability));
  }
  return capabilities;
}

Status check_ready_for_call(const store::State& state, const CsiVolume& volume) {
  const Result<Ref<CsiPlugin>> plugin = find_csi_plugin(state, volume.plugin_id);
  if (!plugin) return plugin.error();
  if (volume.external_id.empty()) return check_can_create(**plugin, volume);
  if (volume.intent == VolumeIntent::deleting) {
    return check_ability(**plugin, &CsiControllerInfo::supports_create_delete, "delete volumes");
  }
  const Ref<CsiAttachment> attachment = any_attachment_of(state, volume);
  if (attachment && volume.intent == VolumeIntent::expanding_offline) {
    return make_error(ErrorKind::unavailable, "the disk must first be off node {}",
                      quote(attachment->node_name));
  }
  return check_ability(**plugin, &CsiControllerInfo::supports_expand, "grow volumes");
}

csi::Call call_for(const CsiVolume& volume, const CsiInfo& controller) {
  std::vector<csi::Capability> capabilities =
      capabilities_of(volume, controller.controller_info.value_or(CsiControllerInfo{}));
  if (volume.external_id.empty()) {
    return csi::CreateVolume{.name = volume.name,
                             .range = range_of(volume),
                             .capabilities = std::move(capabilities),
                             .parameters = volume.parameters,
                             .secrets = volume.secrets,
                             .snapshot_id = volume.snapshot_id,
                             .clone_id = volume.clone_id,
                             .topology = topology_for(volume, controller)};
  }
  if (volume.intent == VolumeIntent::deleting) return csi::DeleteVolume{volume.external_id, volume.secrets};
  // Told of a block device, a plugin may spare the nodes. So a file system is named wherever there can be
  // one.
  const auto mounted = std::ranges::find(capabilities, "file-system", &csi::Capability::attachment_mode);
  return csi::ControllerExpandVolume{volume.external_id, range_of(volume), volume.secrets,
                                     mounted != capabilities.end() ? *mounted : capabilities.front()};
}

Verdict judge(const store::State& state, CsiVolume volume, const Attempt& attempt,
              const csi::Outcome<csi::Reply>& outcome) {
  if (outcome || csi::is_definite(outcome.failure())) {
    volume.unanswered_by.clear();
  } else if (outcome.failure().reach == csi::Reach::not_sent) {
    volume.unanswered_by = attempt.unanswered_before;
  }
  if (!outcome) return failed(std::move(volume), attempt, outcome.failure());

  if (const auto* disk = std::get_if<csi::Volume>(&*outcome)) {
    if (!disk->id.empty()) return created(state, std::move(volume), attempt, *disk);
    return failed(std::move(volume), attempt, {Code::internal, "the answer has no volume ID"});
  }
  if (const auto* growth = std::get_if<csi::ControllerExpandVolume>(&attempt.call)) {
    return expanded(state, std::move(volume), growth->range.required_bytes,
                    std::get<csi::Expanded>(*outcome));
  }
  return forgotten();
}

}  // namespace berth::server
