#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/lease.hpp"

// The messages about leases. A server sends none to a client before it has had a LeaseReport on that link.
namespace berth::protocol {

// Client: after the complete Assignments, and whenever any of this changes.
struct LeaseReport {
  static constexpr std::string_view name = "lease-report";
  uint64_t accepted = 0;  // The serial of the terms that it has stored and has bound its shims to.
  bool is_beside_server = false;
  std::vector<std::string> unwatched;  // Allocations with a task whose shim knows nothing of leases.
  std::vector<std::string> reachable;  // These two are of the Candidates, as far as it has tried them.
  std::vector<std::string> unreachable;
  bool operator==(const LeaseReport&) const = default;
};
BOOST_DESCRIBE_STRUCT(LeaseReport, (), (accepted, is_beside_server, unwatched, reachable, unreachable))

// Server: the clients that this one is to try to reach.
struct Candidates {
  static constexpr std::string_view name = "candidates";
  std::vector<Peer> peers;
};
BOOST_DESCRIBE_STRUCT(Candidates, (), (peers))

// Server: all that this client is to vouch for, as of a durable index.
struct Duties {
  static constexpr std::string_view name = "duties";
  uint64_t index = 0;
  std::vector<Ward> wards;
  std::vector<std::string> revoked;  // Former wards, about which the server wants an answer.
};
BOOST_DESCRIBE_STRUCT(Duties, (), (index, wards, revoked))

// Client: those duties are durable.
struct DutiesAck {
  static constexpr std::string_view name = "duties-ack";
  uint64_t index = 0;
  Map<Duration> silences;  // For each of the revoked: how long ago it last vouched.
};
BOOST_DESCRIBE_STRUCT(DutiesAck, (), (index, silences))

}  // namespace berth::protocol
