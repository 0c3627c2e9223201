#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/csi_claim.hpp"

// The bodies of the API's requests and replies about CSI volumes.
namespace berth {

// Secrets for one request, as "key=value,key=value".
inline constexpr std::string_view csi_secrets_header = "x-nomad-csi-secrets";

// The body of a create or a register, and of its reply.
struct CsiVolumesMessage {
  List<CsiVolume> volumes;
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(CsiVolumesMessage, (), (volumes, warnings))

// What is shown beside a volume's own fields. It follows from its plugin and its claims.
struct CsiVolumeStanding {
  std::string access_mode;  // These two are those of its present use.
  std::string attachment_mode;
  int current_readers = 0;
  int current_writers = 0;
  bool schedulable = false;
  std::string provider;
  std::string provider_version;
  bool controller_required = false;
  int controllers_healthy = 0;
  int controllers_expected = 0;
  int nodes_healthy = 0;
  int nodes_expected = 0;
  Timestamp resource_exhausted;
  std::string waits_for;  // Berth's own: after a restore, why the volume is not given to anyone yet.
};
BOOST_DESCRIBE_STRUCT(CsiVolumeStanding, (),
                      (access_mode, attachment_mode, current_readers, current_writers, schedulable, provider,
                       provider_version, controller_required, controllers_healthy, controllers_expected,
                       nodes_healthy, nodes_expected, resource_exhausted, waits_for))
BERTH_FIELD(CsiVolumeStanding, waits_for, .omit_empty = true)
BERTH_DECLARE_JSON(CsiVolumeStanding);

// A disk as its provider lists it.
struct ExternalVolume {
  ExternalId external_id;
  int64_t capacity_bytes = 0;
  StringMap volume_context;
  ExternalId clone_id;
  std::string snapshot_id;
  StringList published_external_node_ids;
  bool is_abnormal = false;
  std::string status;
};
BOOST_DESCRIBE_STRUCT(ExternalVolume, (),
                      (external_id, capacity_bytes, volume_context, clone_id, snapshot_id,
                       published_external_node_ids, is_abnormal, status))

struct ExternalVolumesMessage {
  std::vector<ExternalVolume> volumes;
  std::string next_token;
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(ExternalVolumesMessage, (), (volumes, next_token, warnings))

struct CsiSnapshot {
  std::string id;
  ExternalId external_source_volume_id;
  int64_t size_bytes = 0;
  int64_t create_time = 0;  // Unix seconds.
  bool is_ready = false;
  VolumeId source_volume_id;
  std::string plugin_id;
  std::string name;
  StringMap secrets;
  StringMap parameters;
};
BOOST_DESCRIBE_STRUCT(CsiSnapshot, (),
                      (id, external_source_volume_id, size_bytes, create_time, is_ready, source_volume_id,
                       plugin_id, name, secrets, parameters))
BERTH_FIELD(CsiSnapshot, secrets, .internal = true)
BERTH_DECLARE_JSON(CsiSnapshot);

struct CsiSnapshotsMessage {
  std::vector<CsiSnapshot> snapshots;
  std::string next_token;
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(CsiSnapshotsMessage, (), (snapshots, next_token, warnings))

struct DetachReply {
  std::string message;
};
BOOST_DESCRIBE_STRUCT(DetachReply, (), (message))

}  // namespace berth
