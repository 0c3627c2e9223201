#include "volumes/fence_rules.hpp"

#include <algorithm>
#include <utility>

#include "volumes/lease_rules.hpp"

namespace berth::volumes {
namespace {

constexpr Duration longest_allowance = 5s;
// Clocks may differ in speed by one part in so many.
constexpr int drift_parts = 100;

// For the sync after a freeze, and for drift.
Duration fence_margin(const LeaseTerms& terms) {
  return std::clamp<Duration>(terms.length / 5, 2s, 4s) + (terms.length / drift_parts);
}

}  // namespace

std::vector<const LeaseTerms*> terms_that_count(const NodeLease& lease) {
  std::vector<const LeaseTerms*> all;
  if (lease.accepted) all.push_back(&*lease.accepted);
  if (lease.offered) all.push_back(&*lease.offered);
  return all;
}

LeaseTerms terms_for(Duration heartbeat_ttl, Duration grace) {
  // In whole seconds, or a TTL that follows the cluster's size would change the terms with each node.
  const Duration length = std::chrono::ceil<std::chrono::seconds>(heartbeat_ttl + grace);
  return {.length = length, .allowance = std::min(length / 4, longest_allowance)};
}

std::vector<Peer> choose_vouchers(std::vector<Candidate> candidates) {
  // Vouchers are for when the servers are down, and one beside a server is down with it.
  if (!std::ranges::all_of(candidates, &Candidate::is_beside_server))
    std::erase_if(candidates, [](const Candidate& one) { return one.is_beside_server; });
  candidates.resize(candidates.size() >= 3 ? 3 : std::min<size_t>(candidates.size(), 1));
  std::vector<Peer> chosen;
  chosen.reserve(candidates.size());
  for (Candidate& candidate : candidates) {
    chosen.push_back(std::move(candidate.peer));
  }
  return chosen;
}

NodeLease after_offering(NodeLease lease, LeaseTerms wanted, uint64_t index) {
  if (lease.offered || lease.revoked_at != 0) return lease;
  wanted.serial = lease.accepted ? lease.accepted->serial : 0;
  if (wanted == lease.accepted) return lease;
  wanted.serial = index;
  lease.offered = std::move(wanted);
  return lease;
}

NodeLease after_acceptance(NodeLease lease, uint64_t serial, const std::vector<std::string>& unwatched) {
  if (!lease.offered || lease.offered->serial != serial) return lease;
  lease.accepted = std::exchange(lease.offered, std::nullopt);
  for (const std::string& alloc_id : unwatched) {
    if (binds(*lease.accepted, alloc_id)) lease.accepted->exemptions[alloc_id] = "its shim keeps no lease";
  }
  return lease;
}

NodeLease after_revoking(NodeLease lease, uint64_t index) {
  if (lease.revoked_at == 0) lease.revoked_at = index;
  return lease;
}

NodeLease after_return(NodeLease lease, uint64_t index) {
  if (lease.revoked_at == 0) return lease;
  lease.epoch = index;
  lease.revoked_at = 0;
  lease.obstacle.clear();
  lease.command_error.clear();
  return lease;
}

std::string why_not_bound(const NodeLease* lease, const std::string& alloc_id) {
  if (lease == nullptr || !lease->accepted) return "its node has accepted no lease";
  for (const LeaseTerms* terms : terms_that_count(*lease)) {
    if (binds(*terms, alloc_id)) continue;
    const std::string& why = terms->vouchers.empty() ? terms->why_void : terms->exemptions.at(alloc_id);
    return why.empty() ? "its node's lease does not bind it" : why;
  }
  return "";
}

Instant latest_vouching(Duration silence, Instant now) {
  constexpr Duration longest_believed = 24h * 365;
  const Duration believed = std::clamp<Duration>(silence, 0s, longest_believed);
  return now - believed + (believed / drift_parts);
}

std::vector<Peer> awaited_vouchers(const NodeLease& lease, const Renewals& renewals) {
  for (const LeaseTerms* terms : terms_that_count(lease)) {
    std::vector<Peer> silent = terms->vouchers;
    const size_t answers =
        std::erase_if(silent, [&](const Peer& peer) { return renewals.by_voucher.contains(peer.node_id); });
    if (!silent.empty() && !is_majority(answers, *terms)) return silent;
  }
  return {};
}

// Each renewal by vouchers had a majority, and so one of the majority that has answered.
std::optional<Instant> time_to_fence(const NodeLease& lease, const Renewals& renewals) {
  if (lease.revoked_at == 0 || !lease.accepted || !awaited_vouchers(lease, renewals).empty())
    return std::nullopt;
  Instant latest = std::max(renewals.takeover, renewals.by_leader.value_or(renewals.takeover));
  for (const auto& [voucher, vouched] : renewals.by_voucher) {
    latest = std::max(latest, vouched);
  }
  Duration wait{};
  for (const LeaseTerms* terms : terms_that_count(lease)) {
    wait = std::max(wait, terms->length + terms->allowance + fence_margin(*terms));
  }
  return latest + wait;
}

}  // namespace berth::volumes
