#pragma once

#include <memory>

#include "agent/surroundings.hpp"
#include "api/access/audit.hpp"
#include "api/router.hpp"
#include "net/listener.hpp"
#include "server/server.hpp"

namespace berth::agent {

// A server with its storage and the listener for its clients.
class ServerRole {
 public:
  // `agent_routes` are served to clients along with the server's own.
  Status start(const Surroundings& around, api::Routes agent_routes, std::shared_ptr<api::Audit> audit);

  // Answers for the whole cluster. It may ask a node, which never asks back.
  Handler api();

  server::Server& server() { return *server_; }
  // What guards api(), for the routes that the agent answers by itself.
  const api::Gate& gate() const { return gate_; }
  const server::Catalog& catalog() const { return server_->catalog(); }

 private:
  api::Router router_;
  api::Gate gate_;
  std::unique_ptr<Storage> storage_;
  std::unique_ptr<server::Server> server_;
  std::unique_ptr<net::Listener> listener_;
};

}  // namespace berth::agent
