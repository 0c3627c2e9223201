#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/lease.hpp"

// The leader's side of a lease: which terms it offers, and when it knows that a silent node has stopped.
namespace berth::volumes {

// All that the node may be going by.
std::vector<const LeaseTerms*> terms_that_count(const NodeLease& lease);

// With no vouchers and no exemptions yet.
LeaseTerms terms_for(Duration heartbeat_ttl, Duration grace);

struct Candidate {
  Peer peer;
  bool is_beside_server = false;
};

// None, one or three of those that the node reaches, the first ones by preference.
std::vector<Peer> choose_vouchers(std::vector<Candidate> candidates);

// Nothing is offered while an offer is open, so at most two sets of vouchers count.
NodeLease after_offering(NodeLease lease, LeaseTerms wanted, uint64_t index);
// `unwatched` are the allocations that the node could not bind.
NodeLease after_acceptance(NodeLease lease, uint64_t serial, const std::vector<std::string>& unwatched);
NodeLease after_revoking(NodeLease lease, uint64_t index);
// The node is back, and a fence that has not happened is off.
NodeLease after_return(NodeLease lease, uint64_t index);

// Empty if the node has promised to stop the allocation, whichever terms it goes by. `lease` may be null.
std::string why_not_bound(const NodeLease* lease, const std::string& alloc_id);

// What a leader knows of the renewals of one lease, on its own clock.
struct Renewals {
  Instant takeover;                  // Its predecessor may have renewed until then.
  std::optional<Instant> by_leader;  // The latest heartbeat, hello or acceptance.
  // The latest that each voucher can have given, of those that have recorded the present revocation.
  std::map<std::string, Instant> by_voucher;
};

// For a voucher's word, received at `now`. Its clock may run fast.
Instant latest_vouching(Duration silence, Instant now);

// The vouchers that have yet to answer, of a set that lacks its majority.
std::vector<Peer> awaited_vouchers(const NodeLease& lease, const Renewals& renewals);

// When all that the lease binds has stopped. Unset while somebody may still renew it.
std::optional<Instant> time_to_fence(const NodeLease& lease, const Renewals& renewals);

}  // namespace berth::volumes
