#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/csi_plugin.hpp"
#include "model/volume_grant.hpp"
#include "model/volume_names.hpp"
#include "model/volume_request.hpp"

namespace berth {

struct CsiTopologyRequest {
  List<CsiTopology> required;
  List<CsiTopology> preferred;
  bool operator==(const CsiTopologyRequest&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiTopologyRequest, (), (required, preferred))

// What has been asked of the provider and is not known to be done.
enum class VolumeIntent : uint8_t {
  none,
  creating,  // It has no external ID yet.
  expanding,
  expanding_offline,  // Likewise, by a plugin that needs the volume to be off every node.
  deleting,
};
BOOST_DESCRIBE_ENUM(VolumeIntent, none, creating, expanding, expanding_offline, deleting)

// How the latest attempts at a step went, for people to read. Empty after a success.
struct Setback {
  std::string error;
  int failures = 0;
  std::optional<Timestamp> next_retry;  // Unset while a retry waits for something to change.
  bool operator==(const Setback&) const = default;
};
BOOST_DESCRIBE_STRUCT(Setback, (), (error, failures, next_retry))

struct CsiVolume {
  // The specification.
  VolumeId id;
  std::string namespace_;
  VolumeName name;
  ExternalId external_id;
  std::string plugin_id;
  int64_t requested_capacity_min = 0;
  int64_t requested_capacity_max = 0;
  List<VolumeCapability> requested_capabilities;
  std::optional<CsiMountOptions> mount_options;
  std::optional<CsiTopologyRequest> requested_topologies;
  ExternalId clone_id;
  std::string snapshot_id;
  StringMap secrets;
  StringMap parameters;
  StringMap context;

  // What the provider has said.
  int64_t capacity = 0;
  List<CsiTopology> topologies;  // It can be used in any of these. Empty for anywhere.

  VolumeIntent intent = VolumeIntent::none;
  Setback setback;                    // Of the intent.
  std::string unanswered_by;          // The controller instance that may still be working on the intent.
  int64_t pending_node_capacity = 0;  // The disk has this size, and its file system has yet to follow.
  StringList foreign_attachments;     // The plugin's names for nodes to which someone else has attached it.
  std::string sealed_with;            // The root key that encrypts the stored record, if it holds secrets.

  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  bool operator==(const CsiVolume&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiVolume, (),
                      (id, namespace_, name, external_id, plugin_id, requested_capacity_min,
                       requested_capacity_max, requested_capabilities, mount_options, requested_topologies,
                       clone_id, snapshot_id, secrets, parameters, context, capacity, topologies, intent,
                       setback, unanswered_by, pending_node_capacity, foreign_attachments, sealed_with,
                       create_index, modify_index, create_time, modify_time))
BERTH_FIELD(CsiVolume, secrets, .internal = true)
BERTH_FIELD(CsiVolume, unanswered_by, .internal = true)
BERTH_FIELD(CsiVolume, sealed_with, .internal = true)
BERTH_FIELD(CsiVolume, create_time, .unix_nanos = true)
BERTH_FIELD(CsiVolume, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(CsiVolume);

}  // namespace berth
