#pragma once

#include <memory>
#include <optional>

#include "agent/server_site.hpp"
#include "agent/surroundings.hpp"
#include "api/access/audit.hpp"
#include "api/router.hpp"
#include "net/listener.hpp"
#include "peers/council.hpp"
#include "server/server.hpp"

namespace berth::agent {

// A server with its storage, its place among the others, and the listeners for them and for clients.
class ServerRole {
 public:
  // `agent_routes` are served to clients along with the server's own.
  Status start(const Surroundings& around, api::Routes agent_routes, std::shared_ptr<api::Audit> audit);

  // Answers for the whole cluster. It may ask the leader or a node, which never ask back.
  Handler api();

  server::Server& server() { return *server_; }
  peers::Council& council() { return *council_; }
  // What guards api(), for the routes that the agent answers by itself.
  api::Gate gate();
  // Null while the server has no state.
  const server::Catalog* catalog() const { return council_->has_state() ? &server_->catalog() : nullptr; }

 private:
  Status listen_for_clients(const Surroundings& around);
  Status listen_for_peers(const Surroundings& around);
  bool is_other_server(const std::string& host) const;
  Status check_record(const Surroundings& around, const peers::Record& record);

  api::Router router_;
  api::Gate gate_;
  std::optional<ServerSite> site_;
  std::unique_ptr<Dialer> dialer_;
  std::unique_ptr<server::Server> server_;
  std::optional<peers::Council> council_;
  std::unique_ptr<net::Listener> client_listener_;
  std::unique_ptr<net::Listener> peer_listener_;
};

}  // namespace berth::agent
