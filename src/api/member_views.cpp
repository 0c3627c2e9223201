#include "api/member_views.hpp"

#include <algorithm>

#include "base/version.hpp"

namespace berth::api {
namespace {

using peers::Listing;
using peers::Presence;

// Of "host:port" or "[host]:port".
std::pair<std::string, int> host_and_port(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == std::string::npos) return {address, 0};
  const std::string host = address.substr(0, colon);
  return {host.starts_with('[') ? host.substr(1, host.size() - 2) : host,
          static_cast<int>(parse_integer(address.substr(colon + 1)).value_or(0))};
}

}  // namespace

std::string member_name(const peers::Card& card) {
  return card.name.empty() ? "(unknown)" : card.name + "." + card.region;
}

Member member_of(const Listing& server) {
  const peers::Card& card = server.card;
  const auto [host, port] = host_and_port(card.address);
  const auto [rpc_host, rpc_port] = host_and_port(card.rpc_address);
  Member member{.name = member_name(card),
                .addr = host,
                .port = port,
                .tags = {{"role", "nomad"},
                         {"id", card.id},
                         {"region", card.region},
                         {"dc", card.datacenter},
                         {"rpc_addr", rpc_host},
                         {"port", std::to_string(rpc_port)},
                         {"raft_vsn", "3"},
                         {"build", std::string(compatible_nomad_version)},
                         {"berth_build", card.version}},
                .status = to_string(server.presence)};
  const bool stands_alone = card.has_database && card.expect <= 1;
  if (stands_alone) member.tags["bootstrap"] = "1";
  if (stands_alone || card.expect > 0) member.tags["expect"] = std::to_string(std::max(card.expect, 1));
  return member;
}

RaftConfiguration raft_configuration_of(const std::vector<Listing>& servers) {
  RaftConfiguration configuration;
  for (const Listing& server : servers) {
    if (!server.is_member) continue;
    configuration.servers.push_back(
        {server.card.id, member_name(server.card), server.card.rpc_address, server.leads, server.votes});
  }
  std::ranges::sort(configuration.servers, {}, &RaftServer::node);
  return configuration;
}

ClusterHealth health_of(const std::vector<Listing>& servers) {
  ClusterHealth health{.healthy = true};
  int healthy_voters = 0;
  for (const Listing& server : servers) {
    if (!server.is_member) continue;
    const bool is_healthy = server.presence == Presence::alive && server.card.is_caught_up;
    health.servers.push_back({.id = server.card.id,
                              .name = member_name(server.card),
                              .address = server.card.rpc_address,
                              .serf_status = to_string(server.presence),
                              .version = std::string(compatible_nomad_version),
                              .leader = server.leads,
                              .last_contact = format_duration(server.silence),
                              .healthy = is_healthy,
                              .voter = server.votes});
    health.healthy = health.healthy && is_healthy;
    if (server.leads) health.leader = server.card.id;
    if (server.votes) health.voters.push_back(server.card.id);
    if (server.votes && is_healthy) ++healthy_voters;
  }
  // An external etcd has a majority of its own, and one server is then enough.
  const int needed =
      servers.front().card.has_external_etcd ? 1 : (static_cast<int>(health.voters.size()) / 2) + 1;
  health.failure_tolerance = std::max(healthy_voters - needed, 0);
  health.healthy = health.healthy && !health.leader.empty();
  std::ranges::sort(health.servers, {}, &ServerHealth::name);
  return health;
}

const Listing* find_server(const std::vector<Listing>& servers, const std::string& wanted) {
  const Listing* found = nullptr;
  for (const Listing& server : servers) {
    const bool matches =
        wanted == server.card.id || wanted == server.card.name || wanted == member_name(server.card);
    if (matches && (found == nullptr || found->presence == Presence::alive)) found = &server;
  }
  return found;
}

}  // namespace berth::api
