#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/json.hpp"
#include "model/allocation.hpp"
#include "model/csi_claim.hpp"
#include "model/node.hpp"
#include "protocol/holdings.hpp"
#include "protocol/lease_messages.hpp"

// What a client and a server say to each other. Unknown fields and unknown messages are ignored, so
// a cluster can be upgraded one machine at a time; `name` and the field names must never change.
namespace berth::protocol {

// Raised only for a change that an older peer must not ignore.
inline constexpr int version = 1;

// Client: the first message on a link, and again whenever the node's description changes.
struct Hello {
  static constexpr std::string_view name = "hello";
  int version = protocol::version;
  std::string region;
  std::string cluster_id;  // The cluster that this client has joined before, if any.
  Node node;
  bool keeps_leases = false;
  std::optional<Holdings> holdings;  // In the first on a link, unless the client is too old to tell.
};
BOOST_DESCRIBE_STRUCT(Hello, (), (version, region, cluster_id, node, keeps_leases, holdings))

// Server: the node is registered and ready. After the first one on a link comes a complete Assignments.
struct Welcome {
  static constexpr std::string_view name = "welcome";
  int version = protocol::version;
  std::string cluster_id;  // Indexes can be compared only within one cluster.
  Duration heartbeat_ttl{};
  bool has_acls = false;  // If so the node enforces them too, whatever its own settings.
};
BOOST_DESCRIBE_STRUCT(Welcome, (), (version, cluster_id, heartbeat_ttl, has_acls))

// Server: the RPC address of every server, after a Welcome and whenever they change. One alone sends none.
struct Servers {
  static constexpr std::string_view name = "servers";
  std::vector<std::string> addresses;
};
BOOST_DESCRIBE_STRUCT(Servers, (), (addresses))

// Server: the Hello is not accepted. The client closes the link and tries again later.
struct Refusal {
  static constexpr std::string_view name = "refusal";
  std::string reason;
};
BOOST_DESCRIBE_STRUCT(Refusal, (), (reason))

// Client: well within each TTL.
struct Heartbeat {
  static constexpr std::string_view name = "heartbeat";
  uint64_t sequence = 0;
};
BOOST_DESCRIBE_STRUCT(Heartbeat, (), (sequence))

struct HeartbeatAck {
  static constexpr std::string_view name = "heartbeat-ack";
  uint64_t sequence = 0;
  Duration heartbeat_ttl{};
  bool withholds_lease = false;
};
BOOST_DESCRIBE_STRUCT(HeartbeatAck, (), (sequence, heartbeat_ttl, withholds_lease))

// Server: the node's allocations that changed, or all of them. Each comes with its job linked.
struct Assignments {
  static constexpr std::string_view name = "assignments";
  uint64_t index = 0;     // A client ignores what is older than the latest that it has applied.
  bool complete = false;  // If so, whatever is not listed has been removed.
  std::vector<Ref<Allocation>> allocations;
  std::vector<std::string> removed;  // The server has forgotten these: stop and delete them.
  std::vector<CsiGrant> grants;      // Never before their allocations.
  std::vector<std::string> removed_grants;
  // If it has changed. It comes with the grants, so that no node has a new epoch and old grants.
  std::optional<LeaseOffer> lease;
};
BOOST_DESCRIBE_STRUCT(Assignments, (), (index, complete, allocations, removed, grants, removed_grants, lease))

// The whole present state of one allocation, so that a later report replaces an earlier one.
struct AllocReport {
  std::string id;
  ClientStatus client_status = ClientStatus::pending;
  std::string client_description;
  TaskStates task_states;
  std::optional<AllocNetworkStatus> network_status;
  bool has_images = false;    // It has pulled them ahead of its takeover.
  std::string deployment_id;  // The deployment that `healthy` speaks of.
  std::optional<bool> healthy;
  ServiceInstances services;  // All the built-in ones that it offers now.
  bool operator==(const AllocReport&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocReport, (),
                      (id, client_status, client_description, task_states, network_status, has_images,
                       deployment_id, healthy, services))

// Likewise of one claim on a CSI volume.
struct MountReport {
  std::string id;  // The claim's.
  uint64_t generation = 0;
  MountStatus status;
  bool operator==(const MountReport&) const = default;
};
BOOST_DESCRIBE_STRUCT(MountReport, (), (id, generation, status))

// Client: one at a time. What changes meanwhile waits for the answer, which coalesces it under load.
struct Reports {
  static constexpr std::string_view name = "reports";
  uint64_t sequence = 0;
  std::vector<AllocReport> allocations;
  std::vector<MountReport> mounts;
};
BOOST_DESCRIBE_STRUCT(Reports, (), (sequence, allocations, mounts))

// Server: those reports are durable or, with an `error`, must be sent again after a pause.
struct ReportsAck {
  static constexpr std::string_view name = "reports-ack";
  uint64_t sequence = 0;
  std::string error;
};
BOOST_DESCRIBE_STRUCT(ReportsAck, (), (sequence, error))

using Message = std::variant<Hello, Welcome, Servers, Refusal, Heartbeat, HeartbeatAck, Assignments, Reports,
                             ReportsAck, LeaseReport, Candidates, Duties, DutiesAck>;

}  // namespace berth::protocol
