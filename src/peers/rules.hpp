#pragma once

#include <optional>
#include <string>
#include <vector>

#include "peers/card.hpp"
#include "replication/etcd.hpp"

// Who may meet, who founds a cluster, and whose vote is given or taken away. All are pure.
namespace berth::peers {

Status check_compatible(const Card& own, const Card& other);

// A server without ACLs would answer anybody.
Status check_newcomer(const Card& own, const Card& newcomer);

// For a server that has no cluster. One with a database is backed first, and otherwise the lowest ID.
std::string choose_founder(const Card& own, const std::vector<Peer>& peers);

// The size of the cluster that this server should found now, or what it waits for.
Result<int> size_to_found(const Card& own, const std::vector<Peer>& peers);

struct Voter {
  replication::Member member;
  bool is_alive = false;
  Duration silence{};
  bool is_supplanted = false;    // A server with another ID now has its address.
  bool has_majority = is_alive;  // Its member works, and not only its agent.
};

// `peers` are the others, and `unknown_for` is the silence of a member that is not among them.
std::vector<Voter> voters_of(const std::vector<replication::Member>& members, const Card& own,
                             const std::vector<Peer>& peers, Duration unknown_for);

// Whether those who remain would still have a majority.
Status check_removal(const std::vector<Voter>& all, const std::string& server_id);

struct Appointment {
  enum class Kind : uint8_t { promote, remove };
  Kind kind = Kind::promote;
  replication::Member member;
  std::string reason;
};

// A silent voter is removed once `enough` others are alive; with none given, only if it is supplanted.
std::optional<Appointment> next_appointment(const std::vector<Voter>& all, std::optional<int> enough);

// For a host, host:port or an IPv6 address, bare or in brackets.
std::string with_serf_port(const std::string& address);

}  // namespace berth::peers
