#include "volumes/disk_rules.hpp"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <string_view>
#include <tuple>

#include "base/text.hpp"
#include "volumes/doubt_rules.hpp"
#include "volumes/sharing.hpp"
#include "volumes/waiting.hpp"

namespace berth::volumes {
namespace {

// One order for all disks, so that two allocations never each hold what the other waits for.
// An allocation's writers come first, since its readers can share their attachment.
bool comes_first(const CsiClaim& one, const CsiClaim& other) {
  return std::tie(one.rank, one.alloc_id, one.read_only, one.id) <
         std::tie(other.rank, other.alloc_id, other.read_only, other.id);
}

bool is_open(const CsiAttachment& attachment) {
  return attachment.step != AttachStep::detached;
}

// A machine that joins again under a new node ID keeps its name at the provider.
bool is_same_machine(const CsiAttachment& attachment, const std::string& external_node_id) {
  return attachment.needs_controller && attachment.external_node_id == external_node_id;
}

// One call of settle().
class Pass {
 public:
  Pass(Disk disk, const DiskFacts& facts)
      : claims_(std::move(disk.claims)), attachments_(std::move(disk.attachments)), facts_(facts) {}

  Disk run() && {
    std::ranges::sort(claims_, comes_first);
    withdraw_claims();
    // Also while in doubt, since the later claim may be released before that ends.
    settle_disputes(claims_);
    if (facts_.is_in_doubt) return hold_still({std::move(claims_), std::move(attachments_)});
    close_attachments();
    for (CsiClaim& claim : claims_) {
      if (claim.step == ClaimStep::waiting) admit_when_free(claim);
    }
    close_attachments();
    const std::set<std::string_view> wanted = attachments_of({ClaimStep::admitted, ClaimStep::granted});
    for (CsiAttachment& attachment : attachments_) {
      follow_claims(attachment, wanted.contains(attachment.id));
    }
    for (CsiClaim& claim : claims_) {
      if (claim.step == ClaimStep::admitted) grant_when_attached(claim);
    }
    confirm_claims(claims_, attachments_);
    return {std::move(claims_), std::move(attachments_)};
  }

 private:
  const NodeFacts& node_of(const CsiClaim& claim) const { return facts_.nodes.at(claim.node_id); }

  // The IDs of those that a claim in one of these steps is on. A shared disk may have thousands of each.
  std::set<std::string_view> attachments_of(std::initializer_list<ClaimStep> steps) const {
    std::set<std::string_view> ids;
    for (const CsiClaim& claim : claims_) {
      if (std::ranges::count(steps, claim.step) > 0) ids.insert(claim.attachment_id);
    }
    return ids;
  }

  // A claim that was granted goes only on its node's word, or an operator's. One that was not is simply
  // dropped.
  void withdraw_claims() {
    std::erase_if(claims_, [&](const CsiClaim& claim) {
      if (claim.step == ClaimStep::revoked) return !node_of(claim).is_known;
      return claim.generation == 0 && facts_.claims.at(claim.id).is_leaving;
    });
    for (CsiClaim& claim : claims_) {
      if (claim.step == ClaimStep::granted && facts_.claims.at(claim.id).is_leaving) {
        claim.step = ClaimStep::withdrawn;
      }
    }
  }

  // Drops those that no claim holds and that need no detach.
  void close_attachments() {
    const std::set<std::string_view> held =
        attachments_of({ClaimStep::admitted, ClaimStep::granted, ClaimStep::withdrawn});
    for (auto at = attachments_.begin(); at != attachments_.end();) {
      const bool is_idle = is_open(*at) && at->step != AttachStep::detaching && at->unanswered_by.empty();
      const bool is_done = is_idle && !held.contains(at->id) && (!at->may_be_attached || bequeath(*at, held));
      at = is_done ? attachments_.erase(at) : at + 1;
    }
  }

  // Detaching it would pull the disk from under another node of the same machine, which takes over the duty.
  bool bequeath(const CsiAttachment& attachment, const std::set<std::string_view>& held) {
    const auto heir = std::ranges::find_if(attachments_, [&](const CsiAttachment& other) {
      return other.id != attachment.id && is_same_machine(other, attachment.external_node_id) &&
             held.contains(other.id);
    });
    if (heir != attachments_.end()) heir->may_be_attached = true;
    return heir != attachments_.end();
  }

  // Whoever holds the disk, or else whoever is ahead in the queue. Null if there is none.
  const CsiClaim* rival_of(const CsiClaim& claim) const {
    const CsiClaim* ahead = nullptr;
    for (const CsiClaim& other : claims_) {
      if (other.step == ClaimStep::revoked) {
        if (other.node_id == claim.node_id) return &other;
      } else if (holds_disk(other)) {
        if (conflict(claim, other)) return &other;
      } else if (ahead == nullptr && comes_first(other, claim) && conflict(claim, other)) {
        ahead = &other;
      }
    }
    return ahead;
  }

  bool stands_in_the_way(const CsiAttachment& attachment, const CsiClaim& claim) const {
    if (!is_open(attachment)) return false;
    const bool is_detaching = attachment.step == AttachStep::detaching;
    if (attachment.node_id == claim.node_id) return is_detaching || !serves(attachment, claim);
    if (is_detaching && is_same_machine(attachment, node_of(claim).external_id)) return true;
    return !is_multi_node(attachment.capability) || !is_multi_node(claim.capability);
  }

  // Empty if it may be admitted.
  std::string reason_to_wait(const CsiClaim& claim) const {
    if (const CsiClaim* rival = rival_of(claim))
      return waiting_for(*rival, node_of(*rival).is_up, facts_.claims.at(rival->id).failover);
    for (const CsiAttachment& attachment : attachments_) {
      if (stands_in_the_way(attachment, claim)) return waiting_for(attachment);
    }
    if (!node_of(claim).is_up) return fmt::format("node {} is down", quote(claim.node_name));
    if (node_of(claim).external_id.empty()) {
      return fmt::format("the plugin {} is not ready on node {}", quote(claim.plugin_id),
                         quote(claim.node_name));
    }
    if (facts_.need == AttachNeed::unknown) {
      return fmt::format("no controller of the plugin {} has been ready yet", quote(claim.plugin_id));
    }
    return facts_.claims.at(claim.id).obstacle;
  }

  void admit_when_free(CsiClaim& claim) {
    claim.waits_for = reason_to_wait(claim);
    if (!claim.waits_for.empty()) return;
    const auto existing = std::ranges::find_if(attachments_, [&](const CsiAttachment& attachment) {
      return is_open(attachment) && attachment.node_id == claim.node_id;
    });
    claim.attachment_id = existing != attachments_.end() ? existing->id : open_attachment(claim).id;
    claim.step = ClaimStep::admitted;
  }

  const CsiAttachment& open_attachment(const CsiClaim& claim) {
    const bool needs_controller = facts_.need == AttachNeed::attach;
    return attachments_.emplace_back(CsiAttachment{
        .id = facts_.new_id(),
        .plugin_id = claim.plugin_id,
        .external_id = claim.external_id,
        .node_id = claim.node_id,
        .node_name = claim.node_name,
        .external_node_id = node_of(claim).external_id,
        .namespace_ = claim.namespace_,
        .volume_id = claim.volume_id,
        .capability = claim.capability,
        .mount_options = facts_.claims.at(claim.id).mount_options,
        .read_only = attaches_read_only(claim),
        .needs_controller = needs_controller,
        .step = needs_controller ? AttachStep::attaching : AttachStep::attached,
    });
  }

  void follow_claims(CsiAttachment& attachment, bool is_wanted) const {
    if (attachment.step != AttachStep::attached && attachment.step != AttachStep::releasing) return;
    attachment.step = is_wanted ? AttachStep::attached : AttachStep::releasing;
    if (is_wanted && attachment.is_doubted) return attach_again(attachment, claims_, attachments_);
    // The plugin's controller was deployed after its node role.
    if (is_wanted && !attachment.needs_controller && facts_.need == AttachNeed::attach) {
      attachment.needs_controller = true;
      attachment.step = AttachStep::attaching;
    }
  }

  void grant_when_attached(CsiClaim& claim) const {
    const CsiAttachment& attachment =
        *std::ranges::find(attachments_, claim.attachment_id, &CsiAttachment::id);
    if (attachment.step != AttachStep::attached || attachment.is_doubted) {
      claim.waits_for = waiting_for(attachment);
    } else if (node_of(claim).is_up) {
      claim.step = ClaimStep::granted;
      claim.generation = facts_.generation;
      claim.waits_for.clear();
    }
  }

  std::vector<CsiClaim> claims_;
  std::vector<CsiAttachment> attachments_;
  const DiskFacts& facts_;
};

}  // namespace

Disk settle(Disk disk, const DiskFacts& facts) {
  return Pass(std::move(disk), facts).run();
}

}  // namespace berth::volumes
