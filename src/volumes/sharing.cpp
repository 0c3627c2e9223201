#include "volumes/sharing.hpp"

namespace berth::volumes {
namespace {

bool shares_its_node(const CsiClaim& claim) {
  return claim.capability.access_mode == "single-node-multi-writer";
}

bool is_sole_writer(const CsiClaim& claim) {
  return claim.capability.access_mode == "multi-node-single-writer" && !claim.read_only;
}

}  // namespace

bool is_multi_node(const VolumeCapability& capability) {
  return capability.access_mode.starts_with("multi-node-");
}

bool is_shareable(const VolumeCapability& capability) {
  return is_multi_node(capability) || capability.access_mode == "single-node-multi-writer";
}

bool conflict(const CsiClaim& one, const CsiClaim& other) {
  if (one.alloc_id == other.alloc_id) return false;
  if (one.capability.attachment_mode != other.capability.attachment_mode) return true;
  if (is_multi_node(one.capability) && is_multi_node(other.capability)) {
    const bool both_write = !one.read_only && !other.read_only;
    return both_write && (is_sole_writer(one) || is_sole_writer(other));
  }
  return !shares_its_node(one) || !shares_its_node(other) || one.node_id != other.node_id;
}

bool serves(const CsiAttachment& attachment, const CsiClaim& claim) {
  if (attachment.capability.attachment_mode != claim.capability.attachment_mode) return false;
  if (!claim.read_only) return !attachment.read_only && attachment.capability == claim.capability;
  return is_multi_node(attachment.capability) == is_multi_node(claim.capability);
}

bool attaches_read_only(const CsiClaim& claim) {
  const std::string& mode = claim.capability.access_mode;
  return claim.read_only && !mode.ends_with("-multi-writer") && mode != "multi-node-single-writer";
}

std::optional<CsiMountOptions> merge_options(const std::optional<CsiMountOptions>& of_volume,
                                             const std::optional<CsiMountOptions>& of_job) {
  if (!of_volume || !of_job) return of_job ? of_job : of_volume;
  return CsiMountOptions{
      .fs_type = of_job->fs_type.empty() ? of_volume->fs_type : of_job->fs_type,
      .mount_flags = of_job->mount_flags.empty() ? of_volume->mount_flags : of_job->mount_flags,
  };
}

}  // namespace berth::volumes
