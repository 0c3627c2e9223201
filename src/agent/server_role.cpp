#include "agent/server_role.hpp"

#include "agent/agent_tls.hpp"
#include "agent/failover.hpp"
#include "api/access/gate.hpp"
#include "api/access/server_authority.hpp"
#include "api/monitor_routes.hpp"
#include "api/server_routes.hpp"
#include "crypto/openssl_crypto.hpp"
#include "net/doors.hpp"
#include "net/links.hpp"
#include "store/persistence.hpp"

namespace berth::agent {

Status ServerRole::start(const Surroundings& around, api::Routes agent_routes,
                         std::shared_ptr<api::Audit> audit) {
  Result<std::unique_ptr<Storage>> storage = open_storage(around, around.plan.config().server.data_dir,
                                                          store::format_version, sqlite::OnDamage::refuse);
  if (!storage) return storage.error();
  storage_ = std::move(*storage);

  const config::AgentConfig& config = around.plan.config();
  const config::Endpoint& rpc = around.plan.addresses.rpc;
  net::Door door = around.tls.rpc_door(around.loop);
  if (const int64_t limit = config.limits.rpc_max_conns_per_client.value_or(0); limit > 0) {
    door = net::limiting_door(static_cast<size_t>(limit), "RPC", around.loop, std::move(door));
  }
  Result<std::unique_ptr<net::Listener>> listener = net::listen_links(
      around.loop, rpc.host, rpc.port,
      [this](std::unique_ptr<Link> link) { server_->accept(std::move(link)); },
      {.handshake_time = handshake_time(config.limits.rpc_handshake_timeout)}, std::move(door));
  if (!listener) return listener.error();
  listener_ = std::move(*listener);

  const std::string key_file = around.plan.config().server.data_dir + "/wrapping.key";
  server::Settings settings = server_settings(around.plan);
  settings.failover.fence_command = fence_command(around);
  server_ = std::make_unique<server::Server>(std::move(settings), around.loop, around.random, *storage_,
                                             crypto::openssl_crypto(key_file), api());
  gate_ = api::make_gate(api::server_authority(*server_), std::move(audit));
  router_.set_gate(gate_);
  router_.add(std::move(agent_routes));
  router_.add({api::server_monitor_route(api::own_monitor_route(around.logs, around.loop), *server_,
                                         {"leader", config.name, config.name + "." + config.region})});
  router_.add(api::server_routes(*server_));
  return server_->start();
}

Handler ServerRole::api() {
  return std::bind_front(&api::Router::handle, &router_);
}

}  // namespace berth::agent
