#include "volumes/waiting.hpp"

#include "base/random.hpp"
#include "base/text.hpp"

namespace berth::volumes {
namespace {

std::string with_trouble(std::string text, const std::string& waits_for, const Setback& setback) {
  const std::string& trouble = waits_for.empty() ? setback.error : waits_for;
  return trouble.empty() ? text : fmt::format("{}: {}", text, trouble);
}

}  // namespace

std::string waiting_for(const CsiClaim& rival, bool its_node_is_up, const std::string& failover) {
  const std::string who =
      fmt::format("allocation {} of job {}", short_id(rival.alloc_id), quote(rival.job_id));
  const std::string node = quote(rival.node_name);
  if (rival.step == ClaimStep::waiting) return fmt::format("{} is ahead in the queue for it", who);
  if (rival.step == ClaimStep::revoked) {
    return with_trouble(
        fmt::format("it was taken from node {}, which has yet to clean up after {}", node, who),
        rival.mount.waits_for, rival.mount.setback);
  }
  if (!its_node_is_up && rival.step != ClaimStep::admitted) {
    return fmt::format(
        "node {} is down, and {} may still be using it there; {}if that machine is off, run `berth node "
        "fence {}`",
        node, who, failover.empty() ? "" : failover + "; ", short_id(rival.node_id));
  }
  if (rival.step != ClaimStep::withdrawn) return fmt::format("{} holds it on node {}", who, node);
  return with_trouble(fmt::format("{} has yet to release it on node {}", who, node), rival.mount.waits_for,
                      rival.mount.setback);
}

std::string waiting_for(const CsiAttachment& attachment) {
  const std::string node = quote(attachment.node_name);
  if (attachment.step == AttachStep::attached && attachment.is_doubted) {
    return fmt::format("since the restore, it must be detached elsewhere before node {} may mount it", node);
  }
  if (attachment.step == AttachStep::attached) {
    return fmt::format("it is attached to node {} as {}, for other allocations", node,
                       attachment.capability.access_mode);
  }
  const char* what = attachment.step == AttachStep::attaching ? "attached to" : "detached from";
  return with_trouble(fmt::format("it is being {} node {}", what, node), attachment.waits_for,
                      attachment.setback);
}

std::string release_waits_for(const CsiClaim& claim, bool its_node_is_up, const std::string& failover) {
  if (claim.step == ClaimStep::revoked && !its_node_is_up) {
    return fmt::format("node {} was fenced, and cleans up if it returns; other nodes do not wait for that",
                       quote(claim.node_name));
  }
  if (claim.step != ClaimStep::withdrawn) return "";
  if (!its_node_is_up) return waiting_for(claim, false, failover);
  if (claim.mount.step != MountStep::published) return "";
  return fmt::format("node {} has yet to report that the tasks have ended", quote(claim.node_name));
}

}  // namespace berth::volumes
