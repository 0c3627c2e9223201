#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "csi/failure.hpp"
#include "model/csi_claim.hpp"

// A node's side of one attachment: staged once, published for each claim, and back.
namespace berth::volumes {

enum class Progress : uint8_t { absent, making, made, undoing };  // "-ing": perhaps done.
BOOST_DESCRIBE_ENUM(Progress, absent, making, made, undoing)

struct Publication {
  std::string alloc_id;
  std::string request;
  VolumeId volume_id;
  uint64_t generation = 0;
  Progress progress = Progress::absent;
  bool released = false;        // For good. It is kept until the server has dropped the claim.
  VolumeCapability capability;  // These two are for a server that has lost the claim in a restore.
  bool read_only = false;
  bool operator==(const Publication&) const = default;
};
BOOST_DESCRIBE_STRUCT(Publication, (),
                      (alloc_id, request, volume_id, generation, progress, released, capability, read_only))

enum class NodeAction : uint8_t { examine, unpublish, unstage, stage, publish, expand };
BOOST_DESCRIBE_ENUM(NodeAction, examine, unpublish, unstage, stage, publish, expand)

struct NodeStep {
  NodeAction action = NodeAction::examine;
  std::string claim_id;  // Empty for unstage. A stage takes its arguments from this claim's grant.
  auto operator<=>(const NodeStep&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeStep, (), (action, claim_id))

// What the client stores. It holds all that is needed to undo the mounts, and no secret.
struct MountRecord {
  std::string attachment_id;
  std::string plugin_id;
  ExternalId external_id;
  std::string boot_id;
  Progress staging = Progress::absent;
  bool is_staged_by_mount = false;                  // Some plugins stage without mounting anything.
  bool is_stale = false;                            // The staging must be undone before it is used again.
  std::map<std::string, Publication> publications;  // By claim.
  std::string unanswered_by;  // The instance of the plugin that may still be working on the last call,
  std::optional<NodeStep> unanswered;  // and that call, if it is a stage or a publish.
  int64_t expanded_to = 0;
  std::string external_node_id;  // For a server that has lost the attachment in a restore.
  bool operator==(const MountRecord&) const = default;
};
BOOST_DESCRIBE_STRUCT(MountRecord, (),
                      (attachment_id, plugin_id, external_id, boot_id, staging, is_staged_by_mount, is_stale,
                       publications, unanswered_by, unanswered, expanded_to, external_node_id))

enum class Standing : uint8_t {
  unconfirmed,  // No server has been heard since the agent started, or the claim is doubted. What is mounted
                // stays, and nothing is added.
  granted,
  revoked,  // The disk may be elsewhere by now.
};

struct ClaimSituation {
  Standing standing = Standing::unconfirmed;
  bool is_over = false;  // No process of its allocation is left, and none will start.
  bool is_to_be_examined = false;
  int64_t expand_to = 0;
  bool lacks_lease = false;  // The disk may be about to leave, so nothing is added.
  bool is_vacated = false;   // Its tasks have stopped for that reason, so it is unmounted, but not released.
};

struct MountSituation {
  std::map<std::string, ClaimSituation> claims;  // One for each publication.
  std::optional<CsiNodeInfo> plugin;             // Unset while it is not ready.
  std::string instance;                          // The record's `unanswered_by`, for as long as that lives.
  bool has_predecessor = false;                  // An earlier attachment of the disk is still being undone.
};

// A reboot takes the mounts, but not what the plugin remembers of them.
MountRecord after_reboot(MountRecord record, const std::string& boot_id);

// Releases each claim that has nothing left to undo. The last one answers for the staging.
MountRecord release_claims(MountRecord record, const MountSituation& situation);

// The steps that are safe now, the most urgent first. Only one may be under way at a time.
// Also the recovery path: after a crash the stored record leads to the same idempotent calls.
std::vector<NodeStep> due_steps(const MountRecord& record, const MountSituation& situation);

// Must be durable before the call leaves.
MountRecord before_step(MountRecord record, const NodeStep& step, const std::string& instance);

// `earlier` is the record as it was before before_step(). No failure means that the machine bears the plugin
// out.
MountRecord after_step(MountRecord record, const MountRecord& earlier, const NodeStep& step,
                       const std::optional<csi::Failure>& failure);

// The node's mount is gone. A task may still have its own, so the steps are repeated and nothing is undone.
MountRecord after_vanishing(MountRecord record, const std::string& claim_id);

// The mount answers nobody, as when the FUSE server behind it has died. It is undone and made afresh.
MountRecord after_dying(MountRecord record, const std::string& claim_id);

MountStep step_shown(const MountRecord& record, const std::string& claim_id, const ClaimSituation& claim);

}  // namespace berth::volumes
