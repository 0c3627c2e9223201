#include "server/provisioning/admission.hpp"

#include <algorithm>
#include <utility>

#include "model/csi_volume_rules.hpp"
#include "server/provisioning/disks.hpp"
#include "server/provisioning/homes.hpp"
#include "server/provisioning/intents.hpp"
#include "server/provisioning/revision.hpp"

namespace berth::server {
namespace {

using store::State;

// A plugin answers a name that it knows with the disk that it already has.
Status check_name_is_free(const State& state, const CsiVolume& volume) {
  for (const Ref<CsiVolume>& other : state.volumes_named(volume.plugin_id, volume.name)) {
    if (other->id == volume.id && other->namespace_ == volume.namespace_) continue;
    return make_error(
        ErrorKind::conflict,
        "{} already has the name {} with plugin {}, so the two would share a disk; choose another "
        "name, or use `berth volume register` to share it",
        mention(*other), quote(volume.name.text), quote(volume.plugin_id));
  }
  return {};
}

Status check_clone_id(const State& state, const CsiVolume& volume) {
  const Ref<CsiVolume> source =
      state.find<CsiVolume>(store::volume_key(volume.namespace_, {volume.clone_id.text}));
  if (!source || source->plugin_id != volume.plugin_id || source->external_id == volume.clone_id) return {};
  return invalid("clone_id takes an external ID, and {} is a volume's ID; its external ID is {}",
                 quote(volume.clone_id.text), quote(source->external_id.text));
}

Result<Admission> admit_creation(const State& state, const CsiPlugin& plugin, CsiVolume volume) {
  Status allowed = check_can_create(plugin, volume);
  if (allowed) allowed = check_name_is_free(state, volume);
  if (allowed) allowed = check_clone_id(state, volume);
  if (allowed) allowed = settle_home(state, volume);
  if (!allowed) return allowed.error();

  std::vector<std::string> warnings;
  if (volume.requested_topologies && !plugin.requires_topologies) {
    warnings.push_back(
        fmt::format("topology_request has no effect, as plugin {} knows no topology", quote(plugin.id)));
  }
  volume.intent = VolumeIntent::creating;
  return Admission{std::move(volume), Inquiry::none, std::move(warnings)};
}

Result<Admission> admit_registration(const State& state, const CsiPlugin& plugin, CsiVolume volume) {
  std::vector<std::string> warnings;
  if (volume.external_id.empty()) {
    if (plugin.controller_required && volume.context.empty())
      return Admission{std::move(volume), Inquiry::candidates};
    volume.external_id.text = volume.id.text;
    warnings.push_back(
        fmt::format("external_id is not set, so the ID {} stands in for it", quote(volume.id.text)));
  }
  for (const Ref<CsiVolume>& twin : twins_of(state, volume)) {
    if (twin->intent == VolumeIntent::deleting || twin->intent == VolumeIntent::expanding_offline) {
      return make_error(ErrorKind::conflict, "the disk {} is being {} as {}", quote(volume.external_id.text),
                        participle_of(twin->intent), mention(*twin));
    }
    warnings.push_back(fmt::format("{} names the same disk, so their users take turns", mention(*twin)));
  }
  if (volume.requested_topologies) volume.topologies = volume.requested_topologies->required;
  const Destination destination = destination_of(state, plugin.id, volume.external_id.text);
  if (!destination.node_id.empty()) {
    if (!state.find<Node>(destination.node_id)) {
      return invalid("no node of plugin {} holds a disk with the external ID {}", quote(plugin.id),
                     quote(volume.external_id.text));
    }
    set_home(volume, destination.node_id);
  }
  return Admission{std::move(volume), plugin.controller_required ? Inquiry::disk : Inquiry::none,
                   std::move(warnings)};
}

Result<Admission> admit_update(const State& state, const CsiPlugin& plugin, const CsiVolume& stored,
                               CsiVolume volume) {
  Status allowed = check_against_use(state, stored, volume);
  if (allowed) allowed = plan_growth(state, plugin, stored, volume);
  if (!allowed) return allowed.error();
  const bool asks_more = volume.requested_capabilities != stored.requested_capabilities ||
                         volume.mount_options != stored.mount_options || volume.context != stored.context;
  return Admission{std::move(volume),
                   asks_more && plugin.controller_required ? Inquiry::capabilities : Inquiry::none};
}

Result<CsiVolume> as_new(const State& state, const CsiVolume& spec, VolumeOrigin origin) {
  if (!state.find<Namespace>(spec.namespace_)) {
    return invalid("namespace {} does not exist; create it with `berth namespace apply`",
                   quote(spec.namespace_));
  }
  CsiVolume volume = specification_of(spec);
  if (volume.name.empty()) volume.name.text = volume.id.text;
  if (origin == VolumeOrigin::created) volume.external_id = {};
  return volume;
}

Result<Admission> admit(const State& state, const CsiVolume& spec, VolumeOrigin origin) {
  const Ref<CsiVolume> stored = state.find<CsiVolume>(store::volume_key(spec.namespace_, spec.id));
  Result<CsiVolume> volume = stored ? revise(*stored, spec, origin) : as_new(state, spec, origin);
  if (!volume) return volume.error();
  if (const Status valid = check_specification(*volume); !valid) return valid.error();
  const Result<Ref<CsiPlugin>> plugin = find_csi_plugin(state, volume->plugin_id);
  if (!plugin) return plugin.error();

  if (origin == VolumeOrigin::created && volume->external_id.empty()) {
    return admit_creation(state, **plugin, *std::move(volume));
  }
  if (!stored) return admit_registration(state, **plugin, *std::move(volume));
  if (origin == VolumeOrigin::registered && !spec.external_id.empty() &&
      spec.external_id != stored->external_id) {
    return invalid(
        "the external_id of {} cannot change from {}; deregister the volume first, or use another ID",
        mention(*stored), quote(stored->external_id.text));
  }
  return admit_update(state, **plugin, *stored, *std::move(volume));
}

Status check_can_destroy(const State& state, const CsiVolume& volume) {
  if (const auto twins = twins_of(state, volume); !twins.empty()) {
    return make_error(ErrorKind::conflict, "{} names the same disk; deregister one of them first",
                      mention(*twins.front()));
  }
  for (const Ref<CsiVolume>& other : state.clones_of_disk(volume.plugin_id, volume.external_id)) {
    if (other->intent == VolumeIntent::creating) {
      return make_error(ErrorKind::conflict, "{} is still being cloned from it", mention(*other));
    }
  }
  const Ref<CsiPlugin> plugin = state.find<CsiPlugin>(volume.plugin_id);
  if (!may_have_disk(volume) || !plugin || awaits_controller(*plugin)) return {};
  return check_ability(*plugin, &CsiControllerInfo::supports_create_delete,
                       "delete volumes; `berth volume deregister` forgets the volume and leaves its disk");
}

Status check_can_forget(const CsiVolume& volume) {
  if (volume.intent == VolumeIntent::none || !may_have_disk(volume)) return {};
  return make_error(ErrorKind::conflict,
                    "it is still being {}; -force forgets it anyway, and may leave a disk with the name {}",
                    participle_of(volume.intent), quote(volume.name.text));
}

}  // namespace

Result<Admission> admit_csi_volume(const State& state, const CsiVolume& spec, VolumeOrigin origin) {
  Result<Admission> admission = admit(state, spec, origin);
  if (admission && !spec.external_id.empty() && spec.external_id != admission->volume.external_id) {
    admission->warnings.emplace_back(
        "external_id has no effect on `volume create`, where the plugin chooses it; `volume register` takes "
        "an existing disk");
  }
  return admission;
}

std::optional<Obstacle> obstacle_to(Removal removal, const State& state, const CsiVolume& volume) {
  const std::string refusal = fmt::format("{} cannot be {}", mention(volume),
                                          removal == Removal::destroy ? "deleted" : "deregistered");
  Status allowed;
  if (removal == Removal::destroy) allowed = check_can_destroy(state, volume);
  if (removal == Removal::forget) allowed = check_can_forget(volume);
  if (!allowed) return Obstacle{allowed.error().within(refusal)};

  const DiskUse use = use_of(state, volume);
  const DiskUse::Kind tolerated =
      removal == Removal::forget_by_force ? DiskUse::Kind::releasing : DiskUse::Kind::none;
  if (use.kind <= tolerated) return std::nullopt;
  return Obstacle{make_error(ErrorKind::conflict, "{}: {}", refusal, use.holder),
                  use.kind != DiskUse::Kind::running};
}

}  // namespace berth::server
