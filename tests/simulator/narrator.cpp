#include "narrator.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/text.hpp"

namespace berth::sim {
namespace {

bool awaits_fence(const store::State& state, const NodeLease& lease) {
  const auto holds = [](const Ref<CsiClaim>& claim) { return holds_disk(*claim); };
  return lease.revoked_at != 0 && std::ranges::any_of(state.csi_claims_by_node().of(lease.node_id), holds);
}

std::string summary_of(const std::optional<LeaseTerms>& terms) {
  if (!terms) return "none";
  std::vector<std::string> words = {format_duration(terms->length)};
  for (const Peer& voucher : terms->vouchers) {
    words.push_back(voucher.name);
  }
  for (const auto& [alloc_id, why] : terms->exemptions) {
    words.push_back("but not " + short_id(alloc_id));
  }
  return join(words, " ");
}

std::map<std::string, std::string> summaries_of(const store::State& state) {
  std::map<std::string, std::string> all;
  for (const auto& [id, node] : state.table<Node>().rows()) {
    all["node " + node->name] = to_string(node->status) + (node->drain ? ", draining" : "");
  }
  for (const auto& [id, alloc] : state.table<Allocation>().rows()) {
    all[fmt::format("allocation {} ({} on {})", short_id(id), alloc->job_id, alloc->node_name)] =
        to_string(alloc->desired_status) + ", " + to_string(alloc->client_status);
  }
  for (const auto& [id, eval] : state.table<Evaluation>().rows()) {
    if (eval->status == EvalStatus::blocked)
      all[fmt::format("evaluation {} of {}", short_id(id), eval->job_id)] = "blocked";
  }
  for (const auto& [id, claim] : state.table<CsiClaim>().rows()) {
    all[fmt::format("claim of {} on {} at {}", short_id(claim->alloc_id), claim->external_id.text,
                    claim->node_name)] = to_string(claim->step) + ", " + to_string(claim->mount.step);
  }
  for (const auto& [id, one] : state.table<CsiAttachment>().rows()) {
    all[fmt::format("attachment {} of {} to {}", short_id(id), one->external_id.text, one->node_name)] =
        to_string(one->step);
  }
  for (const auto& [id, lease] : state.table<NodeLease>().rows()) {
    all["lease of " + lease->node_name] = fmt::format(
        "epoch {}{}, accepted {}, offered {}", lease->epoch, lease->revoked_at != 0 ? " revoked" : "",
        summary_of(lease->accepted), summary_of(lease->offered));
  }
  return all;
}

}  // namespace

void Narrator::follow(const store::State& state, const std::string& new_leader) {
  if (!new_leader.empty()) chronicle_.note("state", "{} leads", new_leader);
  for (const auto& [id, lease] : state.table<NodeLease>().rows()) {
    const Ref<NodeLease> before = std::exchange(leases_[id], lease);
    if (before && before != lease) count(state, *before, *lease);
    if (!new_leader.empty() && awaits_fence(state, *lease))
      chronicle_.count("a new leader took over a fence");
  }
  if (chronicle_.reader) describe(state);
}

void Narrator::count(const store::State& state, const NodeLease& before, const NodeLease& after) {
  for (const auto& [means, times] : after.fences) {
    if (before.fences.contains(means) && before.fences.at(means) >= times) continue;
    chronicle_.count("a node was fenced by " + means);
    if (means == "time" && after.offered) chronicle_.count("a fence had two sets of terms to heed");
  }
  if (before.revoked_at != 0 && after.epoch > before.epoch && awaits_fence(state, before))
    chronicle_.count("a node returned before its fence");
  if (before.obstacle.empty() && !after.obstacle.empty()) chronicle_.count("a fence waited for vouchers");
}

void Narrator::describe(const store::State& state) {
  const std::map<std::string, std::string> before = std::exchange(told_, summaries_of(state));
  for (const auto& [subject, summary] : told_) {
    if (!before.contains(subject) || before.at(subject) != summary)
      chronicle_.note("state", "{}: {}", subject, summary);
  }
  for (const auto& [subject, summary] : before) {
    if (!told_.contains(subject)) chronicle_.note("state", "{} is gone", subject);
  }
}

}  // namespace berth::sim
