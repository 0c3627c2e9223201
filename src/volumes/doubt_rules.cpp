#include "volumes/doubt_rules.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <string_view>

#include "volumes/sharing.hpp"
#include "volumes/waiting.hpp"

namespace berth::volumes {
namespace {

// It names no node, or every claim would be stored again whenever one reports.
constexpr std::string_view awaits_reports =
    "the cluster was restored, and a node that has not reported may be using it; see `berth volume status`";

bool has_grant(const CsiClaim& claim) {
  return claim.step == ClaimStep::granted || claim.step == ClaimStep::withdrawn;
}

// A claim of unknown mode keeps others waiting, but proves nothing about them.
bool disproves(const CsiClaim& rival, const CsiClaim& claim) {
  const bool knows_modes = !rival.capability.access_mode.empty() && !claim.capability.access_mode.empty();
  return has_grant(rival) && (!rival.is_doubted || rival.generation > claim.generation) &&
         rival.attachment_id != claim.attachment_id && knows_modes && conflict(claim, rival);
}

}  // namespace

CsiClaim requeued(CsiClaim claim) {
  claim.step = ClaimStep::waiting;
  claim.attachment_id.clear();
  claim.generation = 0;
  claim.mount = {};
  claim.is_doubted = false;
  return claim;
}

CsiClaim doubted(CsiClaim claim) {
  if (claim.step == ClaimStep::admitted) claim = requeued(std::move(claim));
  claim.is_doubted = has_grant(claim);
  if (claim.step != ClaimStep::revoked) claim.waits_for = awaits_reports;
  return claim;
}

// Any call may have followed the one that it shows.
CsiAttachment doubted(CsiAttachment attachment) {
  if (attachment.step != AttachStep::attached) attachment.step = AttachStep::releasing;
  attachment.is_doubted = true;
  attachment.may_be_attached = attachment.needs_controller;
  attachment.unanswered_by.clear();
  attachment.waits_for.clear();
  attachment.setback = {};
  return attachment;
}

Disk hold_still(Disk disk) {
  for (CsiClaim& claim : disk.claims) {
    if (claim.step == ClaimStep::waiting || claim.is_doubted) claim.waits_for = awaits_reports;
  }
  return disk;
}

void settle_disputes(std::vector<CsiClaim>& claims) {
  // A fence takes the whole attachment.
  std::set<std::string> fenced;
  for (const CsiClaim& claim : claims) {
    if (!claim.is_doubted || !has_grant(claim)) continue;
    if (std::ranges::any_of(claims, [&](const CsiClaim& rival) { return disproves(rival, claim); }))
      fenced.insert(claim.attachment_id);
  }
  for (CsiClaim& claim : claims) {
    if (!claim.is_doubted || !has_grant(claim)) continue;
    if (fenced.contains(claim.attachment_id)) {
      claim.step = ClaimStep::revoked;
      continue;
    }
    for (CsiClaim& rival : claims) {
      if (rival.step == ClaimStep::admitted && conflict(claim, rival)) rival = requeued(rival);
    }
  }
}

void attach_again(CsiAttachment& attachment, const std::vector<CsiClaim>& claims,
                  const std::vector<CsiAttachment>& attachments) {
  const auto must_go_first = [&](const CsiAttachment& other) {
    if (other.id == attachment.id || other.step == AttachStep::detached) return false;
    const bool is_elsewhere = other.external_node_id != attachment.external_node_id;
    if (is_elsewhere && is_multi_node(other.capability) && is_multi_node(attachment.capability)) return false;
    return std::ranges::none_of(
        claims, [&](const CsiClaim& claim) { return claim.attachment_id == other.id && holds_disk(claim); });
  };
  if (std::ranges::any_of(attachments, must_go_first)) return;
  attachment.is_doubted = false;
  if (attachment.needs_controller) attachment.step = AttachStep::attaching;
}

void confirm_claims(std::vector<CsiClaim>& claims, const std::vector<CsiAttachment>& attachments) {
  for (CsiClaim& claim : claims) {
    if (!claim.is_doubted) continue;
    const auto attachment = std::ranges::find(attachments, claim.attachment_id, &CsiAttachment::id);
    claim.is_doubted = claim.step == ClaimStep::granted && attachment != attachments.end() &&
                       (attachment->is_doubted || attachment->step != AttachStep::attached);
    claim.waits_for = claim.is_doubted ? waiting_for(*attachment) : "";
  }
}

}  // namespace berth::volumes
