#include "agent/server_role.hpp"

#include <algorithm>
#include <ranges>

#include "agent/agent_tls.hpp"
#include "agent/failover.hpp"
#include "agent/peer_settings.hpp"
#include "api/access/gate.hpp"
#include "api/access/server_authority.hpp"
#include "api/monitor_routes.hpp"
#include "api/peer_routes.hpp"
#include "api/server_routes.hpp"
#include "base/log.hpp"
#include "net/doors.hpp"
#include "net/links.hpp"

namespace berth::agent {

Status ServerRole::start(const Surroundings& around, api::Routes agent_routes,
                         std::shared_ptr<api::Audit> audit) {
  ServerSite& site = site_.emplace(around);
  Result<peers::Record> record = site.load_record();
  if (!record) return record.error();
  if (Status usable = check_record(around, *record); !usable) return usable;
  const bool needs_peers = expects_peers(around.plan) || !record->charter.cluster.empty();
  if (Status usable = needs_peers ? site.check_etcd() : Status(); !usable) return usable;

  if (Status listening = listen_for_clients(around); !listening) return listening;
  if (Status listening = needs_peers || welcomes_peers(around.plan) ? listen_for_peers(around) : Status();
      !listening) {
    if (needs_peers) return listening;
    log::warn("no other server can join this one: {}", listening.error().message);
  }

  peers::Settings settings = peer_settings(around.plan);
  settings.card.has_database = site.has_database() || !needs_peers;
  const Result<Storage*> storage = site.open_database(settings.card.has_database);
  if (!storage) return storage.error();
  // A server that is alone must start even on a full disk.
  if (Status saved = site.save(*record); !saved && needs_peers && record->charter.cluster.empty())
    return saved;

  const Handler local_api = std::bind_front(&api::Router::handle, &router_);
  server::Settings chosen = server_settings(around.plan);
  chosen.failover.fence_command = fence_command(around);
  server_ = std::make_unique<server::Server>(std::move(chosen), around.loop, around.random, **storage,
                                             site.crypto(), local_api);
  if (Status started = server_->start(); !started) return started;
  dialer_ = net::make_dialer(around.loop, {}, around.tls.rpc_client());
  council_.emplace(std::move(settings), *std::move(record), *server_, local_api, *dialer_, site);

  gate_ = api::make_gate(api::server_authority(*server_), std::move(audit));
  router_.set_gate(gate_);
  router_.add(std::move(agent_routes));
  router_.add(api::member_routes(*council_));
  router_.add(api::leadership_routes(*council_));
  router_.add(
      {api::server_monitor_route(api::own_monitor_route(around.logs, around.loop), *server_, *council_)});
  router_.add(api::server_routes(*server_));
  return {};
}

Status ServerRole::check_record(const Surroundings& around, const peers::Record& record) {
  const config::ServerConfig& config = around.plan.config().server;
  const std::string directory = quote(config.data_dir);
  const bool is_external = !config.etcd.endpoints.empty();
  if (site_->is_recovery_wanted() && !site_->has_member_data())
    return failure("{} has a file \"recover\", but no member's data to recover from; remove that file",
                   directory);
  if (record.charter.cluster.empty()) return {};
  if (record.charter.is_external != is_external) {
    return failure("this server's state is in {}; to move it, restore a snapshot into new servers",
                   is_external ? "its own etcd member, but server.etcd.endpoints is set"
                               : "an external etcd, but server.etcd.endpoints is not set");
  }
  if (site_->has_database() && record.charter.importer != record.id)
    return failure("{} has both a database and a place in a cluster on etcd; remove one", directory);
  if (!is_external && site_->key_digest() != record.charter.key_digest)
    return failure("{} lacks this cluster's wrapping.key; copy that file from another server", directory);
  return {};
}

bool ServerRole::is_other_server(const std::string& host) const {
  return std::ranges::any_of(council_->list() | std::views::drop(1), [&](const peers::Listing& server) {
    const Result<net::HostPort> address = net::parse_host_port(server.card.rpc_address);
    return address && address->host == host;
  });
}

Status ServerRole::listen_for_clients(const Surroundings& around) {
  const config::Limits& limits = around.plan.config().limits;
  const config::Endpoint& rpc = around.plan.addresses.rpc;
  net::Door door = around.tls.rpc_door(around.loop);
  if (const int64_t limit = limits.rpc_max_conns_per_client.value_or(0); limit > 0) {
    // A follower passes on the links of many clients.
    door = [this, open = door,
            limited = net::limiting_door(static_cast<size_t>(limit), "RPC", around.loop, door)](
               std::unique_ptr<net::Stream> stream) {
      if (!is_other_server(stream->peer().host)) return limited(std::move(stream));
      return open ? open(std::move(stream)) : std::move(stream);
    };
  }
  auto listener = net::listen_links(
      around.loop, rpc.host, rpc.port,
      [this](std::unique_ptr<Link> link) { council_->accept_node(std::move(link)); },
      {.handshake_time = handshake_time(limits.rpc_handshake_timeout)}, std::move(door));
  if (!listener) return listener.error();
  client_listener_ = std::move(*listener);
  return {};
}

Status ServerRole::listen_for_peers(const Surroundings& around) {
  const config::Endpoint& serf = around.plan.addresses.serf;
  net::LinkGreeter links = net::link_greeter(
      around.loop, [this](std::unique_ptr<Link> link) { council_->accept_peer(std::move(link)); }, {},
      around.tls.peer_door(around.loop));
  auto listener = net::listen_shared(around.loop, {serf.host, static_cast<uint16_t>(serf.port)},
                                     std::move(links), std::bind_front(&ServerSite::admit, &*site_));
  if (!listener) return listener.error();
  peer_listener_ = std::move(*listener);
  return {};
}

// No token can be judged without a state. Before there is a cluster none exists, so servers may be
// introduced.
api::Gate ServerRole::gate() {
  return [this](const api::Route& route, const api::Call& call) {
    const bool needs_token = server_->context().settings.acl.enabled && !route.capability.empty();
    if (!needs_token || council_->has_state()) return gate_(route, call);
    const bool introduces = route.pattern == "/v1/agent/join" || route.pattern == "/v1/agent/members";
    if (introduces && !council_->has_cluster()) return route.handle(call);
    call.fail(
        make_error(ErrorKind::unavailable, "this server cannot check tokens yet: {}", council_->obstacle()));
  };
}

Handler ServerRole::api() {
  return std::bind_front(&peers::Council::handle, &*council_);
}

}  // namespace berth::agent
