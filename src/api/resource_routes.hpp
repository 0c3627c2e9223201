#pragma once

#include <string>

#include "api/exchanges.hpp"
#include "server/server.hpp"

// The parts of server_routes(), one for each kind of resource.
namespace berth::api {

Routes acl_token_routes(const server::Context& context);
Routes allocation_routes(const server::Context& context);
Routes deployment_routes(const server::Context& context);
Routes evaluation_routes(const server::Context& context);
Routes job_read_routes(const server::Context& context);
Routes job_version_routes(const server::Context& context);
Routes job_write_routes(const server::Context& context);
Routes namespace_routes(const server::Context& context);
Routes node_pool_routes(const server::Context& context);
Routes plugin_routes(const server::Context& context);
Routes scaling_routes(const server::Context& context);
Routes scheduler_routes(const server::Context& context);
Routes search_routes(const server::Context& context);
Routes acl_policy_routes(server::Server& server);
Routes action_routes(server::Server& server);
Routes backup_routes(server::Server& server);
Routes csi_volume_routes(server::Server& server);
Routes event_routes(server::Server& server);
Routes forwarded_routes(server::Server& server);
Routes identity_routes(server::Server& server);
Routes keyring_routes(server::Server& server);
Routes node_routes(server::Server& server);
Routes service_routes(server::Server& server);
Routes variable_routes(server::Server& server);
Routes volume_routes(server::Server& server);

// The same routes, except that they refuse where ACLs are off. So their calls always have a caller.
Routes only_with_acls(const server::Context& context, Routes routes);

// Gives a handler the context that it works on.
inline std::function<void(const Call&)> with(const server::Context& context,
                                             void (*handler)(const server::Context&, const Call&)) {
  return [&context, handler](const Call& call) { handler(context, call); };
}

// The key of the job that the path and ?namespace name.
inline std::string job_key_of(const Call& call) {
  return store::job_key(namespace_of(call), call.id());
}

// The allocation in which a job's action is to run. Nomad's tools send the first spelling, and its manual
// gives the second.
inline std::string action_allocation_of(const Call& call) {
  return call.text(call.has("allocID") ? "allocID" : "alloc_id");
}

inline JobAcl workload_in(const Call& call) {
  return {namespace_of(call), call.text("job"), call.text("group"), call.text("task")};
}

// For the lists that serve under /v1/node/pool/{id} too. Where the path names no pool, all are meant.
inline bool is_in_pool_of(const Call& call, const std::string& pool) {
  return call.id().empty() || call.id() == all_node_pools || call.id() == pool;
}

inline Error job_not_found(const Call& call) {
  return not_found("job not found: {} in namespace {}", quote(call.id()), quote(namespace_of(call)));
}

}  // namespace berth::api
