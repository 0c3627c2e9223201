#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "store/state.hpp"

// What the state says of a volume's disk and of its plugin.
namespace berth::server {

Result<Ref<CsiVolume>> find_csi_volume(const store::State& state, const std::string& namespace_,
                                       const VolumeId& id);
Result<Ref<CsiPlugin>> find_csi_plugin(const store::State& state, const std::string& plugin_id);

// The volume as it is stored now. Null if it is gone, even if another has taken its ID.
Ref<CsiVolume> latest_of(const store::State& state, const CsiVolume& volume);

// `volume "data"`, with its namespace unless that is the default one.
std::string mention(const CsiVolume& volume);

// The other volumes, of any namespace, that name the same disk.
std::vector<Ref<CsiVolume>> twins_of(const store::State& state, const CsiVolume& volume);

// Whether it has a controller that has not yet said what it can do.
bool awaits_controller(const CsiPlugin& plugin);

// `action` is as in "list snapshots".
Status check_ability(const CsiPlugin& plugin, bool CsiControllerInfo::* ability, std::string_view action);

// Whether the plugin can make this volume, from its source if it has one.
Status check_can_create(const CsiPlugin& plugin, const CsiVolume& volume);

// Nothing while no node plugin has said.
std::optional<bool> nodes_can_expand(const store::State& state, const std::string& plugin_id);

// Null if the disk is on no node.
Ref<CsiAttachment> any_attachment_of(const store::State& state, const CsiVolume& volume);

// The firmest hold that anything has on a disk.
struct DiskUse {
  enum class Kind : uint8_t {
    none,
    releasing,  // No allocation is left, but a claim or an attachment is.
    stopping,   // An allocation that has been told to stop has not ended.
    running,
  };
  Kind kind = Kind::none;
  std::string holder;  // As in `it is in use by allocation 5f3a09c1 of job "db"`.
};
DiskUse use_of(const store::State& state, const CsiVolume& volume);

}  // namespace berth::server
