#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "model/csi_claim.hpp"

// The calls of CSI 1.x that Berth makes, in its own types. Each names its `Reply`. They also travel between
// agents as JSON, so a call's `rpc` and the field names must never change.
namespace berth::csi {

struct Nothing {};
BOOST_DESCRIBE_STRUCT(Nothing, (), ())

// The modes are spelt as in job files.
struct Capability {
  std::string attachment_mode;
  std::string access_mode;
  std::string fs_type;
  StringList mount_flags;
  bool operator==(const Capability&) const = default;
};
BOOST_DESCRIBE_STRUCT(Capability, (), (attachment_mode, access_mode, fs_type, mount_flags))

struct CapacityRange {
  int64_t required_bytes = 0;  // Zero leaves either open.
  int64_t limit_bytes = 0;
  bool operator==(const CapacityRange&) const = default;
};
BOOST_DESCRIBE_STRUCT(CapacityRange, (), (required_bytes, limit_bytes))

struct Volume {
  ExternalId id;
  int64_t capacity_bytes = 0;
  StringMap context;
  std::string snapshot_id;
  ExternalId clone_id;
  List<CsiTopology> topologies;
  // These two come only from a listing or from ControllerGetVolume.
  StringList published_node_ids;
  std::string ailment;  // The message of an abnormal condition.
};
BOOST_DESCRIBE_STRUCT(Volume, (),
                      (id, capacity_bytes, context, snapshot_id, clone_id, topologies, published_node_ids,
                       ailment))

struct Snapshot {
  std::string id;
  ExternalId source;
  int64_t size_bytes = 0;
  Timestamp created;
  bool ready = false;
};
BOOST_DESCRIBE_STRUCT(Snapshot, (), (id, source, size_bytes, created, ready))

// --- Identity

struct PluginInfo {
  std::string name;
  std::string version;
};
BOOST_DESCRIBE_STRUCT(PluginInfo, (), (name, version))

struct GetPluginInfo {
  static constexpr std::string_view rpc = "GetPluginInfo";
  using Reply = PluginInfo;
};
BOOST_DESCRIBE_STRUCT(GetPluginInfo, (), ())

struct PluginCapabilities {
  bool controller_service = false;
  bool accessibility_constraints = false;
  CsiExpansion expansion = CsiExpansion::unknown;
};
BOOST_DESCRIBE_STRUCT(PluginCapabilities, (), (controller_service, accessibility_constraints, expansion))

struct GetPluginCapabilities {
  static constexpr std::string_view rpc = "GetPluginCapabilities";
  using Reply = PluginCapabilities;
};
BOOST_DESCRIBE_STRUCT(GetPluginCapabilities, (), ())

struct Readiness {
  bool ready = true;  // Also when the plugin leaves it unset.
};
BOOST_DESCRIBE_STRUCT(Readiness, (), (ready))

struct Probe {
  static constexpr std::string_view rpc = "Probe";
  using Reply = Readiness;
};
BOOST_DESCRIBE_STRUCT(Probe, (), ())

// --- Controller

struct ControllerGetCapabilities {
  static constexpr std::string_view rpc = "ControllerGetCapabilities";
  using Reply = CsiControllerInfo;
};
BOOST_DESCRIBE_STRUCT(ControllerGetCapabilities, (), ())

struct CreateVolume {
  static constexpr std::string_view rpc = "CreateVolume";
  using Reply = Volume;
  VolumeName name;
  CapacityRange range;
  std::vector<Capability> capabilities;
  StringMap parameters;
  StringMap secrets;
  std::string snapshot_id;
  ExternalId clone_id;
  std::optional<CsiTopologyRequest> topology;
};
BOOST_DESCRIBE_STRUCT(CreateVolume, (),
                      (name, range, capabilities, parameters, secrets, snapshot_id, clone_id, topology))

struct DeleteVolume {
  static constexpr std::string_view rpc = "DeleteVolume";
  using Reply = Nothing;
  ExternalId volume;
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(DeleteVolume, (), (volume, secrets))

struct Published {
  StringMap publish_context;
};
BOOST_DESCRIBE_STRUCT(Published, (), (publish_context))

struct ControllerPublishVolume {
  static constexpr std::string_view rpc = "ControllerPublishVolume";
  using Reply = Published;
  ExternalId volume;
  std::string node_id;
  Capability capability;
  bool read_only = false;
  StringMap secrets;
  StringMap context;
};
BOOST_DESCRIBE_STRUCT(ControllerPublishVolume, (), (volume, node_id, capability, read_only, secrets, context))

struct ControllerUnpublishVolume {
  static constexpr std::string_view rpc = "ControllerUnpublishVolume";
  using Reply = Nothing;
  ExternalId volume;
  std::string node_id;  // Never empty: that would mean every node.
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(ControllerUnpublishVolume, (), (volume, node_id, secrets))

struct Validation {
  bool confirmed = false;
  std::vector<Capability> capabilities;  // Those that are confirmed.
  std::string message;
};
BOOST_DESCRIBE_STRUCT(Validation, (), (confirmed, capabilities, message))

struct ValidateVolumeCapabilities {
  static constexpr std::string_view rpc = "ValidateVolumeCapabilities";
  using Reply = Validation;
  ExternalId volume;
  StringMap context;
  std::vector<Capability> capabilities;
  StringMap parameters;
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(ValidateVolumeCapabilities, (), (volume, context, capabilities, parameters, secrets))

struct VolumePage {
  std::vector<Volume> volumes;
  std::string next_token;
};
BOOST_DESCRIBE_STRUCT(VolumePage, (), (volumes, next_token))

struct ListVolumes {
  static constexpr std::string_view rpc = "ListVolumes";
  using Reply = VolumePage;
  int max_entries = 0;
  std::string starting_token;
};
BOOST_DESCRIBE_STRUCT(ListVolumes, (), (max_entries, starting_token))

struct ControllerGetVolume {
  static constexpr std::string_view rpc = "ControllerGetVolume";
  using Reply = Volume;
  ExternalId volume;
};
BOOST_DESCRIBE_STRUCT(ControllerGetVolume, (), (volume))

struct Expanded {
  int64_t capacity_bytes = 0;
  bool node_expansion_required = false;
};
BOOST_DESCRIBE_STRUCT(Expanded, (), (capacity_bytes, node_expansion_required))

struct ControllerExpandVolume {
  static constexpr std::string_view rpc = "ControllerExpandVolume";
  using Reply = Expanded;
  ExternalId volume;
  CapacityRange range;
  StringMap secrets;
  std::optional<Capability> capability;
};
BOOST_DESCRIBE_STRUCT(ControllerExpandVolume, (), (volume, range, secrets, capability))

struct CreateSnapshot {
  static constexpr std::string_view rpc = "CreateSnapshot";
  using Reply = Snapshot;
  ExternalId volume;
  std::string name;
  StringMap secrets;
  StringMap parameters;
};
BOOST_DESCRIBE_STRUCT(CreateSnapshot, (), (volume, name, secrets, parameters))

struct DeleteSnapshot {
  static constexpr std::string_view rpc = "DeleteSnapshot";
  using Reply = Nothing;
  std::string snapshot_id;
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(DeleteSnapshot, (), (snapshot_id, secrets))

struct SnapshotPage {
  std::vector<Snapshot> snapshots;
  std::string next_token;
};
BOOST_DESCRIBE_STRUCT(SnapshotPage, (), (snapshots, next_token))

struct ListSnapshots {
  static constexpr std::string_view rpc = "ListSnapshots";
  using Reply = SnapshotPage;
  int max_entries = 0;
  std::string starting_token;
  ExternalId source;  // These two narrow the list.
  std::string snapshot_id;
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(ListSnapshots, (), (max_entries, starting_token, source, snapshot_id, secrets))

// --- Node. Paths are absolute, as the plugin sees them.

struct NodeGetCapabilities {
  static constexpr std::string_view rpc = "NodeGetCapabilities";
  using Reply = CsiNodeInfo;  // Only the flags are set.
};
BOOST_DESCRIBE_STRUCT(NodeGetCapabilities, (), ())

struct NodeGetInfo {
  static constexpr std::string_view rpc = "NodeGetInfo";
  using Reply = CsiNodeInfo;  // Only the ID, the limit and the topology are set.
};
BOOST_DESCRIBE_STRUCT(NodeGetInfo, (), ())

struct NodeStageVolume {
  static constexpr std::string_view rpc = "NodeStageVolume";
  using Reply = Nothing;
  ExternalId volume;
  StringMap publish_context;
  std::string staging_path;
  Capability capability;
  StringMap secrets;
  StringMap context;
};
BOOST_DESCRIBE_STRUCT(NodeStageVolume, (),
                      (volume, publish_context, staging_path, capability, secrets, context))

struct NodeUnstageVolume {
  static constexpr std::string_view rpc = "NodeUnstageVolume";
  using Reply = Nothing;
  ExternalId volume;
  std::string staging_path;
};
BOOST_DESCRIBE_STRUCT(NodeUnstageVolume, (), (volume, staging_path))

struct NodePublishVolume {
  static constexpr std::string_view rpc = "NodePublishVolume";
  using Reply = Nothing;
  ExternalId volume;
  StringMap publish_context;
  std::string staging_path;  // Empty for a plugin that does not stage.
  std::string target_path;
  Capability capability;
  bool read_only = false;
  StringMap secrets;
  StringMap context;
};
BOOST_DESCRIBE_STRUCT(NodePublishVolume, (),
                      (volume, publish_context, staging_path, target_path, capability, read_only, secrets,
                       context))

struct NodeUnpublishVolume {
  static constexpr std::string_view rpc = "NodeUnpublishVolume";
  using Reply = Nothing;
  ExternalId volume;
  std::string target_path;
};
BOOST_DESCRIBE_STRUCT(NodeUnpublishVolume, (), (volume, target_path))

struct VolumeStats {
  std::optional<VolumeUsage> usage;
  std::string ailment;  // The message of an abnormal condition.
};
BOOST_DESCRIBE_STRUCT(VolumeStats, (), (usage, ailment))

struct NodeGetVolumeStats {
  static constexpr std::string_view rpc = "NodeGetVolumeStats";
  using Reply = VolumeStats;
  ExternalId volume;
  std::string volume_path;
  std::string staging_path;
};
BOOST_DESCRIBE_STRUCT(NodeGetVolumeStats, (), (volume, volume_path, staging_path))

struct NodeExpandVolume {
  static constexpr std::string_view rpc = "NodeExpandVolume";
  using Reply = Expanded;
  ExternalId volume;
  std::string volume_path;
  CapacityRange range;
  std::string staging_path;
  std::optional<Capability> capability;
  StringMap secrets;
};
BOOST_DESCRIBE_STRUCT(NodeExpandVolume, (), (volume, volume_path, range, staging_path, capability, secrets))

using Call =
    std::variant<GetPluginInfo, GetPluginCapabilities, Probe, ControllerGetCapabilities, CreateVolume,
                 DeleteVolume, ControllerPublishVolume, ControllerUnpublishVolume, ValidateVolumeCapabilities,
                 ListVolumes, ControllerGetVolume, ControllerExpandVolume, CreateSnapshot, DeleteSnapshot,
                 ListSnapshots, NodeGetCapabilities, NodeGetInfo, NodeStageVolume, NodeUnstageVolume,
                 NodePublishVolume, NodeUnpublishVolume, NodeGetVolumeStats, NodeExpandVolume>;

using Reply =
    std::variant<Nothing, PluginInfo, PluginCapabilities, Readiness, CsiControllerInfo, Volume, Published,
                 Validation, VolumePage, Expanded, Snapshot, SnapshotPage, CsiNodeInfo, VolumeStats>;

// "ControllerPublishVolume".
std::string_view rpc_of(const Call& call);

// A plugin that does not advertise SINGLE_NODE_MULTI_WRITER knows neither of the two modes that came with it.
Capability capability_for(const VolumeCapability& modes, const std::optional<CsiMountOptions>& options,
                          bool knows_newer_modes);

}  // namespace berth::csi
