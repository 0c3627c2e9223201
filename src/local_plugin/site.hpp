#pragma once

#include <atomic>
#include <mutex>
#include <string>

#include "csi/plugin.hpp"
#include "local_plugin/shelf.hpp"

namespace berth::local_plugin {

// What the workers share.
struct Site {
  Site(const std::string& root, std::string node_id)
      : root(root), node_id(std::move(node_id)), volumes(root, "volume"), snapshots(root, "snapshot") {}

  std::string id_of(const std::string& key) const { return node_id + "." + key; }

  const std::string root;
  const std::string node_id;
  const Shelf volumes;
  const Shelf snapshots;
  std::once_flag recovered;
  std::atomic<bool> is_stopping = false;
};

// The calls that touch disks. Each blocks, is safe to repeat after a crash at any point, and must have its
// disks and its name to itself.

csi::Outcome<csi::Volume> answer(const Site& site, const csi::CreateVolume& call);
csi::Outcome<csi::Nothing> answer(const Site& site, const csi::DeleteVolume& call);
csi::Outcome<csi::Validation> answer(const Site& site, const csi::ValidateVolumeCapabilities& call);
csi::Outcome<csi::VolumePage> answer(const Site& site, const csi::ListVolumes& call);
csi::Outcome<csi::Volume> answer(const Site& site, const csi::ControllerGetVolume& call);
csi::Outcome<csi::Expanded> answer(const Site& site, const csi::ControllerExpandVolume& call);
csi::Outcome<csi::Snapshot> answer(const Site& site, const csi::CreateSnapshot& call);
csi::Outcome<csi::Nothing> answer(const Site& site, const csi::DeleteSnapshot& call);
csi::Outcome<csi::SnapshotPage> answer(const Site& site, const csi::ListSnapshots& call);

csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeStageVolume& call);
csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeUnstageVolume& call);
csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodePublishVolume& call);
csi::Outcome<csi::Nothing> answer(const Site& site, const csi::NodeUnpublishVolume& call);
csi::Outcome<csi::VolumeStats> answer(const Site& site, const csi::NodeGetVolumeStats& call);
csi::Outcome<csi::Expanded> answer(const Site& site, const csi::NodeExpandVolume& call);

}  // namespace berth::local_plugin
