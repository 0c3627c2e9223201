#include "etcd/arguments.hpp"

#include "base/text.hpp"
#include "etcd/endpoint.hpp"

namespace berth::etcd {

std::vector<std::string> member_arguments(const MemberOptions& options) {
  constexpr int64_t quota_bytes = int64_t{8} << 30;
  constexpr int heartbeats_per_election = 10;

  std::vector<std::string> members;
  for (const std::string& id : options.members) {
    members.push_back(fmt::format("{}={}", id, socket_url(peer_socket(id))));
  }
  const std::string peer_url = socket_url(peer_socket(options.server_id));
  std::vector<std::string> arguments{
      "--name=" + options.server_id,
      fmt::format("--data-dir={}", data_directory),
      "--listen-peer-urls=" + peer_url,
      "--initial-advertise-peer-urls=" + peer_url,
      "--listen-client-urls=" + socket_url(client_socket),
      "--advertise-client-urls=" + socket_url(client_socket),
      "--initial-cluster=" + join(members, ","),
      fmt::format("--initial-cluster-state={}", members.size() > 1 ? "existing" : "new"),
      "--initial-cluster-token=" + options.cluster,
      fmt::format("--election-timeout={}", options.election_time / 1ms),
      fmt::format("--heartbeat-interval={}", options.election_time / heartbeats_per_election / 1ms),
      // A member that comes back must not unseat the leader.
      "--pre-vote",
      // Berth makes this check itself. etcd's also refuses to add a learner while any voter is down.
      "--strict-reconfig-check=false",
      fmt::format("--quota-backend-bytes={}", quota_bytes),
      // It keeps this many entries in memory, and 5,000 more. A recovery needs a snapshot at once.
      fmt::format("--snapshot-count={}", options.drops_others ? 1 : 2000),
      "--max-wals=2",
      "--enable-grpc-gateway=false",
      "--logger=zap",
      "--log-outputs=stderr",
      "--log-level=warn",
  };
  if (options.drops_others) arguments.emplace_back("--force-new-cluster");
  return arguments;
}

}  // namespace berth::etcd
