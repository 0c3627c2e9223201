#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/csi_volume.hpp"

// Who uses a CSI volume, and where it is attached. Both go by the disk, that is by the plugin and the
// external ID, since two volumes may name one disk. Both outlive the allocation, the job, the node and the
// volume.
namespace berth {

// "-ing" means perhaps done, here and below.
enum class MountStep : uint8_t {
  none,
  staging,
  staged,
  publishing,
  published,
  unpublishing,
  unstaging,
  released
};
BOOST_DESCRIBE_ENUM(MountStep, none, staging, staged, publishing, published, unpublishing, unstaging,
                    released)

struct VolumeUsage {
  int64_t total_bytes = 0;
  int64_t used_bytes = 0;
  int64_t total_inodes = 0;
  int64_t used_inodes = 0;
  bool operator==(const VolumeUsage&) const = default;
};
BOOST_DESCRIBE_STRUCT(VolumeUsage, (), (total_bytes, used_bytes, total_inodes, used_inodes))

// What a node says of one claim.
struct MountStatus {
  MountStep step = MountStep::none;
  std::string waits_for;
  Setback setback;
  std::string ailment;  // What is wrong with a mount that was made.
  std::optional<VolumeUsage> usage;
  int64_t expanded_to = 0;
  bool operator==(const MountStatus&) const = default;
};
BOOST_DESCRIBE_STRUCT(MountStatus, (), (step, waits_for, setback, ailment, usage, expanded_to))

enum class ClaimStep : uint8_t {
  waiting,    // For its turn.
  admitted,   // It excludes its rivals, and waits for the attachment.
  granted,    // Its node may mount.
  withdrawn,  // Its allocation is leaving. It excludes its rivals until the node has released it.
  revoked,    // Its node was fenced. It excludes only claims on that node, until the node has cleaned up.
};
BOOST_DESCRIBE_ENUM(ClaimStep, waiting, admitted, granted, withdrawn, revoked)

// One `volume` block of one allocation.
struct CsiClaim {
  std::string id;
  std::string plugin_id;
  ExternalId external_id;
  std::string namespace_;
  VolumeId volume_id;
  std::string job_id;
  std::string alloc_id;
  std::string request;  // The block's label.
  std::string node_id;
  std::string node_name;
  VolumeCapability capability;
  bool read_only = false;
  uint64_t rank = 0;  // Its place in the queue, lowest first.

  ClaimStep step = ClaimStep::waiting;
  std::string waits_for;      // Until it is granted.
  std::string attachment_id;  // Once it is admitted.
  uint64_t generation = 0;    // Once it is granted.
  MountStatus mount;
  std::string failover;     // Whether it leaves a silent node by itself. Only shown, never stored.
  bool is_doubted = false;  // From before a restore. Its node keeps what is mounted, and adds nothing.
  bool is_adopted = false;  // It is known only from its node's word, so the node is sent no secrets for it.

  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  bool operator==(const CsiClaim&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiClaim, (),
                      (id, plugin_id, external_id, namespace_, volume_id, job_id, alloc_id, request, node_id,
                       node_name, capability, read_only, rank, step, waits_for, attachment_id, generation,
                       mount, failover, is_doubted, is_adopted, create_index, modify_index, create_time,
                       modify_time))
BERTH_FIELD(CsiClaim, is_doubted, .internal = true)
BERTH_FIELD(CsiClaim, is_adopted, .internal = true)
BERTH_FIELD(CsiClaim, create_time, .unix_nanos = true)
BERTH_FIELD(CsiClaim, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(CsiClaim);

// Whether it keeps rivals from the disk.
inline bool holds_disk(const CsiClaim& claim) {
  return claim.step != ClaimStep::waiting && claim.step != ClaimStep::revoked;
}

enum class AttachStep : uint8_t {
  attaching,
  attached,
  releasing,  // No allocation wants it. The detach has not begun, so a newcomer may take it over.
  detaching,
  detached,  // A tombstone, kept for a while to recognise an attach that lands late.
};
BOOST_DESCRIBE_ENUM(AttachStep, attaching, attached, releasing, detaching, detached)

// One disk on one node, with all that is needed to undo that. A plugin without an attach step has them too.
struct CsiAttachment {
  std::string id;  // New each time that the disk comes to the node.
  std::string plugin_id;
  ExternalId external_id;
  std::string node_id;
  std::string node_name;
  std::string external_node_id;
  // The volume whose secrets and context go with the calls.
  std::string namespace_;
  VolumeId volume_id;
  StringMap orphaned_secrets;  // That volume's, once it has been deregistered.
  VolumeCapability capability;
  std::optional<CsiMountOptions> mount_options;
  bool read_only = false;
  bool needs_controller = false;

  AttachStep step = AttachStep::attaching;
  bool may_be_attached = false;  // An attach may have reached the plugin.
  bool was_not_found = false;    // The last attach was told that the disk or the node does not exist.
  bool is_doubted = false;       // It is from before a restore, so the attach is repeated before it is used.
  std::string unanswered_by;     // The controller instance that may still be working on the step.
  StringMap publish_context;
  std::string waits_for;
  Setback setback;
  std::string sealed_with;  // As a volume's.

  uint64_t create_index = 0;
  uint64_t modify_index = 0;
  Timestamp create_time;
  Timestamp modify_time;
  bool operator==(const CsiAttachment&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiAttachment, (),
                      (id, plugin_id, external_id, node_id, node_name, external_node_id, namespace_,
                       volume_id, orphaned_secrets, capability, mount_options, read_only, needs_controller,
                       step, may_be_attached, was_not_found, is_doubted, unanswered_by, publish_context,
                       waits_for, setback, sealed_with, create_index, modify_index, create_time, modify_time))
BERTH_FIELD(CsiAttachment, sealed_with, .internal = true)
BERTH_FIELD(CsiAttachment, orphaned_secrets, .internal = true)
BERTH_FIELD(CsiAttachment, mount_options, .internal = true)
BERTH_FIELD(CsiAttachment, may_be_attached, .internal = true)
BERTH_FIELD(CsiAttachment, was_not_found, .internal = true)
BERTH_FIELD(CsiAttachment, is_doubted, .internal = true)
BERTH_FIELD(CsiAttachment, unanswered_by, .internal = true)
BERTH_FIELD(CsiAttachment, publish_context, .internal = true)
BERTH_FIELD(CsiAttachment, create_time, .unix_nanos = true)
BERTH_FIELD(CsiAttachment, modify_time, .unix_nanos = true)
BERTH_DECLARE_JSON(CsiAttachment);

// A claim as its node is told of it. The node keeps the secrets and the mount flags in memory only.
struct CsiGrant {
  std::string claim_id;
  std::string alloc_id;
  std::string request;
  VolumeId volume_id;
  ClaimStep step = ClaimStep::waiting;
  std::string waits_for;

  // The rest is set once the claim has been granted.
  uint64_t generation = 0;
  std::string attachment_id;
  std::string plugin_id;
  ExternalId external_id;
  VolumeCapability capability;
  std::optional<CsiMountOptions> mount_options;
  bool read_only = false;
  StringMap context;
  StringMap publish_context;
  StringMap secrets;
  int64_t expand_to = 0;
  bool is_doubted = false;  // Both as the claim's.
  bool is_adopted = false;
  bool operator==(const CsiGrant&) const = default;
};
BOOST_DESCRIBE_STRUCT(CsiGrant, (),
                      (claim_id, alloc_id, request, volume_id, step, waits_for, generation, attachment_id,
                       plugin_id, external_id, capability, mount_options, read_only, context, publish_context,
                       secrets, expand_to, is_doubted, is_adopted))
BERTH_DECLARE_JSON(CsiGrant);

}  // namespace berth
