#include "api/peer_routes.hpp"

#include <algorithm>

#include "api/member_views.hpp"

namespace berth::api {
namespace {

using peers::Directory;
using peers::Listing;

constexpr size_t most_join_addresses = 64;

void list_members(Directory& directory, const Call& call) {
  const std::vector<Listing> servers = directory.list();
  const peers::Card& own = servers.front().card;
  MemberList list{own.name, own.region, own.datacenter};
  std::ranges::transform(servers, std::back_inserter(list.members), member_of);
  std::ranges::sort(list.members, {}, &Member::name);
  call.reply_json(to_json(list));
}

void list_regions(Directory& directory, const Call& call) {
  call.reply_json(to_json(StringList{directory.list().front().card.region}));
}

void join_servers(Directory& directory, const Call& call) {
  const std::vector<std::string> addresses = call.texts("address");
  if (addresses.empty() || addresses.size() > most_join_addresses)
    return call.fail(invalid("the parameter address must be given, at most {} times", most_join_addresses));
  const auto outcomes = std::make_shared<std::vector<Status>>();
  for (const std::string& address : addresses) {
    directory.join(address, [call, outcomes, expected = addresses.size()](const Status& outcome) {
      outcomes->push_back(outcome);
      if (outcomes->size() < expected) return;
      JoinReply reply;
      std::vector<std::string> faults;
      for (const Status& one : *outcomes) {
        one ? void(++reply.num_joined) : faults.push_back(one.error().message);
      }
      if (reply.num_joined == 0) reply.error = join(faults, "; ");
      call.reply_json(to_json(reply));
    });
  }
}

void remove_server(Directory& directory, const Call& call, const Listing* server, const std::string& wanted,
                   bool forget) {
  if (server == nullptr) return call.fail(not_found("there is no server {}", quote(wanted)));
  call.note_object(member_name(server->card));
  directory.remove(server->card.id, forget, [call](const Status& removed) {
    removed ? call.responder()->send({}) : call.fail(removed.error());
  });
}

void force_leave(Directory& directory, const Call& call) {
  const Result<bool> prune = call.flag("prune");
  if (!prune) return call.fail(prune.error());
  const std::string name = call.text("node");
  if (name.empty()) return call.fail(invalid("the parameter node must name a server"));
  remove_server(directory, call, find_server(directory.list(), name), name, *prune);
}

void remove_peer(Directory& directory, const Call& call) {
  const std::string id = call.text("id");
  const std::string address = call.text("address");
  if (id.empty() == address.empty()) return call.fail(invalid("give either the parameter id or address"));
  std::vector<Listing> servers = directory.list();
  std::erase_if(servers, [&](const Listing& one) {
    return !one.is_member || (id.empty() ? one.card.rpc_address != address : one.card.id != id);
  });
  if (servers.size() > 1)
    return call.fail(invalid("several servers have had that address; name one by its id"));
  remove_server(directory, call, servers.empty() ? nullptr : &servers.front(), id + address, false);
}

void read_leader(Directory& directory, const Call& call) {
  const std::vector<Listing> servers = directory.list();
  const auto leader = std::ranges::find_if(servers, &Listing::leads);
  call.reply_json(to_json(leader == servers.end() ? std::string() : leader->card.rpc_address));
}

void list_peers(Directory& directory, const Call& call) {
  std::vector<std::string> addresses;
  for (const RaftServer& server : raft_configuration_of(directory.list()).servers) {
    addresses.push_back(server.address);
  }
  call.reply_json(to_json(addresses));
}

void read_raft_configuration(Directory& directory, const Call& call) {
  call.reply_json(to_json(raft_configuration_of(directory.list())));
}

void read_cluster_health(Directory& directory, const Call& call) {
  constexpr int unhealthy_status = 429;  // As Nomad has it.
  const ClusterHealth health = health_of(directory.list());
  call.reply_json(to_json(health), {}, health.healthy ? 200 : unhealthy_status);
}

auto asking(Directory& directory, void (*handler)(Directory&, const Call&)) {
  return [&directory, handler](const Call& call) { handler(directory, call); };
}

}  // namespace

Routes member_routes(Directory& servers) {
  return {
      {Verb::get, "/v1/agent/members", "node:read", asking(servers, list_members)},
      {Verb::put, "/v1/agent/join", "agent:write", asking(servers, join_servers)},
      {Verb::put, "/v1/agent/force-leave", "agent:write", asking(servers, force_leave)},
      {Verb::get, "/v1/regions", "", asking(servers, list_regions)},
  };
}

Routes leadership_routes(Directory& servers) {
  return {
      {Verb::get, "/v1/status/leader", "", asking(servers, read_leader)},
      {Verb::get, "/v1/status/peers", "", asking(servers, list_peers)},
      {Verb::get, "/v1/operator/raft/configuration", "management", asking(servers, read_raft_configuration)},
      {Verb::remove, "/v1/operator/raft/peer", "management", asking(servers, remove_peer)},
      {Verb::get, "/v1/operator/autopilot/health", "operator:read", asking(servers, read_cluster_health)},
  };
}

Routes stale_leadership_routes(Directory& servers) {
  Routes routes = leadership_routes(servers);
  std::erase_if(routes, [](const Route& route) { return route.verb != Verb::get; });
  for (Route& route : routes) {
    route.takes = [](const Call& call) {
      const Result<bool> stale = call.flag("stale");
      return stale && *stale;
    };
  }
  return routes;
}

}  // namespace berth::api
