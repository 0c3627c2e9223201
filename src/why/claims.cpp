#include <algorithm>
#include <tuple>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/plugin_tasks.hpp"
#include "server/csi_claims.hpp"
#include "server/failover/coverage.hpp"
#include "server/recovery/doubts.hpp"
#include "volumes/sharing.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// `state` follows `Volume "db"`.
Step claim_step(const CsiClaim& claim, std::string_view cause, std::string_view state) {
  return {.about = about_volume(claim.namespace_, claim.volume_id),
          .cause = cause,
          .text = fmt::format("Volume {} {}.", quote(claim.volume_id.text), state)};
}

// The claim's node is not ready. What `volume status` says of its failover is what happens next.
Chain trace_silent_holder(const store::State& state, const CsiClaim& claim, Chain silence) {
  const Ref<NodeLease> lease = state.find<NodeLease>(claim.node_id);
  const bool is_local = claim.plugin_id == built_in_csi_plugin;
  const bool moves = !is_local && lease && server::is_covered(state, claim) && lease->obstacle.empty();
  Step& node = silence.back();
  node.cause = moves ? "lease_running_out" : "needs_fence";
  node.outlook = moves ? Outlook::waiting : Outlook::stuck;
  node.text += " It may still be using the volume.";
  const std::string failover = server::failover_of(state, claim);
  node.next = failover.empty() ? "The volume is released when the node returns or is fenced."
                               : "The volume " + failover.substr(failover.find(' ') + 1) + ".";
  if (moves) node.advice.clear();
  if (!moves && !is_local) {
    node.advice.push_back({"If that machine is off for certain, release its volumes.",
                           command("node fence", "", {short_id(claim.node_id)})});
  }
  return silence;
}

// Why a withdrawn or revoked claim has not gone.
Chain trace_release(Inquiry& inquiry, const CsiClaim& claim) {
  if (Chain silence = trace_silence(inquiry, claim.node_id); !silence.empty())
    return trace_silent_holder(inquiry.state, claim, std::move(silence));
  const Ref<Allocation> alloc = inquiry.state.find<Allocation>(claim.alloc_id);
  const bool still_runs =
      alloc && is_terminal(*alloc) && !has_ended(*alloc) && claim.mount.step == MountStep::published;
  return still_runs ? trace(inquiry, *alloc) : trace_mount(inquiry, claim);
}

Step rightful_holder(const CsiClaim& claim, const CsiClaim& holder) {
  const bool is_sibling = holder.namespace_ == claim.namespace_ && holder.job_id == claim.job_id;
  Step step{
      .about = {{SubjectKind::allocation, holder.alloc_id, "", holder.namespace_}, "read-job"},
      .cause = "volume_in_use",
      .outlook = Outlook::stuck,
      .text = fmt::format("Allocation {} of job {} uses it as {}, which leaves no room for this use.",
                          short_id(holder.alloc_id), quote(holder.job_id), holder.capability.access_mode),
      .next = "The volume is handed over when that allocation stops."};
  step.advice = {is_sibling ? Advice{"Give each of the job's allocations a volume of its own, or an "
                                     "access_mode that lets them share."}
                            : Advice{"If that job no longer needs the volume, stop it.",
                                     command("job stop", holder.namespace_, {holder.job_id})}};
  return step;
}

// Whoever keeps the claim from the disk or, failing that, whoever is ahead of it in the queue.
Ref<CsiClaim> holder_against(const store::State& state, const CsiClaim& claim) {
  Ref<CsiClaim> ahead;
  for (const Ref<CsiClaim>& other : state.csi_claims_by_disk().of(store::disk_key(claim))) {
    if (other->id == claim.id) continue;
    if (other->step == ClaimStep::revoked) {
      if (other->node_id == claim.node_id) return other;
    } else if (volumes::conflict(claim, *other)) {
      if (holds_disk(*other)) return other;
      const auto place = [](const CsiClaim& one) { return std::tie(one.rank, one.alloc_id); };
      if (place(*other) < place(ahead ? *ahead : claim)) ahead = other;
    }
  }
  return ahead;
}

Chain trace_rival(Inquiry& inquiry, const CsiClaim& claim, const CsiClaim& rival) {
  if (rival.step == ClaimStep::waiting) {
    return because(claim_step(claim, "volume_queue", "goes first to an allocation that asked earlier"),
                   inquiry.once(rival.id, [&] { return trace(inquiry, rival); }));
  }
  const bool is_leaving = rival.step == ClaimStep::withdrawn || rival.step == ClaimStep::revoked;
  Step step =
      claim_step(claim, "volume_held",
                 fmt::format("is {} on node {}", is_leaving ? "still held" : "held", quote(rival.node_name)));
  const bool is_silent = server::is_with_node(rival) && !trace_silence(inquiry, rival.node_id).empty();
  return because(std::move(step), is_leaving || is_silent ? trace_release(inquiry, rival)
                                                          : Chain{rightful_holder(claim, rival)});
}

Chain trace_leaving_attachment(Inquiry& inquiry, const CsiClaim& claim) {
  for (const Ref<CsiAttachment>& attachment :
       inquiry.state.attachments_by_disk().of(store::disk_key(claim))) {
    const bool is_leaving =
        attachment->step == AttachStep::releasing || attachment->step == AttachStep::detaching;
    const bool may_coexist = attachment->node_id != claim.node_id &&
                             volumes::is_multi_node(claim.capability) &&
                             volumes::is_multi_node(attachment->capability);
    if (!is_leaving || may_coexist) continue;
    return because(
        claim_step(claim, "volume_attached", "is still attached to node " + quote(attachment->node_name)),
        trace(inquiry, *attachment));
  }
  return {};
}

Chain trace_doubt(const store::State& state, const CsiClaim& claim) {
  const Ref<CsiVolume> volume = server::volume_of(state, claim);
  const std::string roll_call = volume ? server::roll_call_waits_for(state, *volume) : "";
  if (roll_call.empty()) return {};
  return {claim_step(claim, "volume_in_doubt", "is held back until it is known where it is in use"),
          {.about = about_nodes(),
           .cause = "roll_call",
           .outlook = Outlook::stuck,
           .text = capitalized(roll_call) + "."}};
}

// In the order in which volumes::settle() looks for a reason to wait.
Chain trace_admission(Inquiry& inquiry, const CsiClaim& claim) {
  if (const Ref<CsiClaim> rival = holder_against(inquiry.state, claim))
    return trace_rival(inquiry, claim, *rival);
  if (Chain attachment = trace_leaving_attachment(inquiry, claim); !attachment.empty()) return attachment;
  Chain causes = trace_silence(inquiry, claim.node_id);
  if (causes.empty()) causes = trace_node_plugin(inquiry, claim.plugin_id, claim.node_id);
  if (causes.empty()) causes = trace_controller(inquiry, claim.plugin_id);
  if (!causes.empty())
    return because(claim_step(claim, "volume_waiting", "cannot be handed out yet"), std::move(causes));
  return {claim_step(claim, "volume_waiting", "cannot be handed out yet: " + claim.waits_for)};
}

}  // namespace

Chain trace(Inquiry& inquiry, const CsiClaim& claim) {
  if (claim.generation == 0) {
    if (Chain doubt = trace_doubt(inquiry.state, claim); !doubt.empty()) return doubt;
  }
  if (claim.step == ClaimStep::waiting) return trace_admission(inquiry, claim);
  if (claim.step == ClaimStep::admitted) {
    const Ref<CsiAttachment> attachment = inquiry.state.find<CsiAttachment>(claim.attachment_id);
    Chain attach = attachment ? trace(inquiry, *attachment) : Chain();
    if (attach.empty())
      return {claim_step(claim, "volume_waiting", "cannot be handed out yet: " + claim.waits_for)};
    return attach;
  }
  const bool is_silent = !trace_silence(inquiry, claim.node_id).empty();
  // Nobody waits for a fenced node to clean up.
  if (claim.step == ClaimStep::revoked && is_silent) return {};
  if (claim.step == ClaimStep::granted && !is_silent) return trace_mount(inquiry, claim);
  return because(claim_step(claim, "volume_held", "is still held on node " + quote(claim.node_name)),
                 trace_release(inquiry, claim));
}

}  // namespace berth::why
