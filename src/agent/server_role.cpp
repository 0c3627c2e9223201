#include "agent/server_role.hpp"

#include "api/access/gate.hpp"
#include "api/access/server_authority.hpp"
#include "api/server_routes.hpp"
#include "crypto/openssl_crypto.hpp"
#include "net/links.hpp"
#include "store/persistence.hpp"

namespace berth::agent {

Status ServerRole::start(const Surroundings& around, api::Routes agent_routes,
                         std::shared_ptr<api::Audit> audit) {
  Result<std::unique_ptr<Storage>> storage = open_storage(around, around.plan.config().server.data_dir,
                                                          store::format_version, sqlite::OnDamage::refuse);
  if (!storage) return storage.error();
  storage_ = std::move(*storage);

  const config::Endpoint& rpc = around.plan.addresses.rpc;
  Result<std::unique_ptr<net::Listener>> listener =
      net::listen_links(around.loop, rpc.host, rpc.port,
                        [this](std::unique_ptr<Link> link) { server_->accept(std::move(link)); });
  if (!listener) return listener.error();
  listener_ = std::move(*listener);

  const std::string key_file = around.plan.config().server.data_dir + "/wrapping.key";
  server_ = std::make_unique<server::Server>(server_settings(around.plan), around.loop, around.random,
                                             *storage_, crypto::openssl_crypto(key_file), api());
  gate_ = api::make_gate(api::server_authority(*server_), std::move(audit));
  router_.set_gate(gate_);
  router_.add(std::move(agent_routes));
  router_.add(api::server_routes(*server_));
  return server_->start();
}

Handler ServerRole::api() {
  return std::bind_front(&api::Router::handle, &router_);
}

}  // namespace berth::agent
