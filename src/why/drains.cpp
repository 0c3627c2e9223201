#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/plugin_tasks.hpp"
#include "server/drain_volumes.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// Why an allocation that goes before the system jobs and the plugins is still there.
Chain trace_stay(Inquiry& inquiry, const Allocation& alloc) {
  if (is_terminal(alloc)) return trace(inquiry, alloc);
  Step step{.about = about(alloc)};
  const std::string who = fmt::format("Allocation {} of job {}", short_id(alloc.id), quote(alloc.job_id));
  if (runs_to_completion(*alloc.job)) {
    step.cause = "batch_running";
    step.text = who + " is batch work, which is left to finish.";
    return {std::move(step)};
  }
  step.cause = "migration_paced";
  step.text = who + " stays until enough of its group is healthy elsewhere, as its migrate block asks.";
  const Ref<Job> job = inquiry.state.find<Job>(store::owner_key(alloc));
  Chain causes = job ? trace(inquiry, *job) : Chain();
  return because(std::move(step), outlook_of(causes) == Outlook::ok ? Chain() : std::move(causes));
}

Chain trace_leaving_volumes(Inquiry& inquiry, const Node& node) {
  Chain worst;
  for (const Ref<CsiClaim>& claim : inquiry.state.csi_claims_by_node().of(node.id)) {
    if (claim->step == ClaimStep::withdrawn && !is_stuck(worst)) keep_worse(worst, trace(inquiry, *claim));
  }
  if (!worst.empty()) return worst;
  for (const Ref<CsiAttachment>& attachment : inquiry.state.attachments_by_node().of(node.id)) {
    if (!is_stuck(worst)) keep_worse(worst, trace(inquiry, *attachment));
  }
  return worst;
}

}  // namespace

Chain trace_drain(Inquiry& inquiry, const Node& node) {
  Chain worst = trace_leaving_volumes(inquiry, node);
  int remaining = 0;
  for (const Ref<Allocation>& alloc : inquiry.state.allocations_by_node().of(node.id)) {
    if (has_ended(*alloc) || server::stays_through_drain(inquiry.state, node, *alloc)) continue;
    ++remaining;
    const bool goes_last = kind_of(*alloc->job) == JobKind::system || runs_plugin(*alloc);
    if (!goes_last && !is_stuck(worst)) keep_worse(worst, trace_stay(inquiry, *alloc));
  }

  const DrainStrategy& drain = *node.drain_strategy;
  Step step{.about = about(node),
            .cause = "node_draining",
            .text = fmt::format("Node {} has been draining for {}, and has {} left.", quote(node.name),
                                roughly(inquiry.now - drain.started_at), count_of(remaining, "allocation"))};
  if (drain.deadline == 0s) step.next = "The drain has no deadline.";
  if (drain.deadline > 0s && drain.force_deadline > inquiry.now)
    step.next = fmt::format("The drain stops whatever is left {}.", due(drain.force_deadline, inquiry.now));
  // Force does nothing for a volume.
  if (!worst.empty() && worst.front().about.subject.kind == SubjectKind::allocation && !step.next.empty())
    step.advice = {{"Stop what is left now.", command("node drain -enable -force", "", {short_id(node.id)})}};
  return because(std::move(step), std::move(worst));
}

}  // namespace berth::why
