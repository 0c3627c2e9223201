#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/json.hpp"

// A node's promise to stop using its volumes when nobody has heard from it for a while.
namespace berth {

// Another client, as it is reached on its HTTP port.
struct Peer {
  std::string node_id;
  std::string name;
  std::string address;  // host:port
  bool has_tls = false;
  bool operator==(const Peer&) const = default;
};
BOOST_DESCRIBE_STRUCT(Peer, (), (node_id, name, address, has_tls))

// They bind every allocation with an exclusive volume that they do not name, so also one that is placed on a
// node that has already gone silent.
struct LeaseTerms {
  uint64_t serial = 0;  // The index at which they were offered.
  Duration length{};
  Duration allowance{};        // From the end of the lease until the shims freeze what still runs.
  std::vector<Peer> vouchers;  // Without any, they bind nothing,
  std::string why_void;        // and this says why there are none.
  StringMap exemptions;        // Why each of these allocations is not bound.
  bool operator==(const LeaseTerms&) const = default;
};
BOOST_DESCRIBE_STRUCT(LeaseTerms, (), (serial, length, allowance, vouchers, why_void, exemptions))

// What a node is told of its lease.
struct LeaseOffer {
  uint64_t epoch = 0;
  LeaseTerms terms;
  bool operator==(const LeaseOffer&) const = default;
};
BOOST_DESCRIBE_STRUCT(LeaseOffer, (), (epoch, terms))

// What the servers keep of it. It outlives the node's record, for as long as the node has a claim.
struct NodeLease {
  std::string node_id;
  std::string node_name;
  uint64_t epoch = 0;       // The index at which it began. Vouchers vouch for one epoch.
  uint64_t revoked_at = 0;  // The index at which that epoch ended, if it has.
  // The node may be going by either, so both count.
  std::optional<LeaseTerms> accepted;
  std::optional<LeaseTerms> offered;

  std::string obstacle;       // What a fence by time waits for, other than time.
  std::string command_error;  // Of the latest fence command since the revocation.
  Map<int64_t> fences;        // How often the node was fenced, by "time", "command" and "operator".
  bool operator==(const NodeLease&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeLease, (),
                      (node_id, node_name, epoch, revoked_at, accepted, offered, obstacle, command_error,
                       fences))
BERTH_DECLARE_JSON(NodeLease);

// A node for which another vouches.
struct Ward {
  std::string node_id;
  uint64_t epoch = 0;
  std::string key;  // Known to the ward, this voucher and the servers.
  bool operator==(const Ward&) const = default;
};
BOOST_DESCRIBE_STRUCT(Ward, (), (node_id, epoch, key))

}  // namespace berth
