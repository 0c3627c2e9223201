#include "api/node_meta_routes.hpp"
#include "api/resource_routes.hpp"

namespace berth::api {
namespace {

Result<std::string> node_of_allocation(const store::State& state, const Call& call) {
  const auto alloc = find_by_id<Allocation>(state, call.id(), "alloc");
  if (!alloc) return alloc.error();
  return (*alloc)->node_id;
}

Result<std::string> named_node(const store::State& state, const Call& call) {
  const std::string id = node_id_of(call);
  if (id.empty()) return invalid("this agent runs no client, so the parameter node_id is needed");
  const auto node = find_by_id<Node>(state, id, "node");
  if (!node) return node.error();
  return (*node)->id;
}

// Through the gate, so that a node is never asked about an allocation before it has been told of it.
auto forward_to(server::Server& server, Result<std::string> (*find_node)(const store::State&, const Call&)) {
  return [&server, find_node](const Call& call) {
    const server::Context& context = server.context();
    context.store.when_durable(
        [&server, call, node = find_node(context.state(), call)](const Status& durable) {
          if (!durable) return call.fail(durable.error());
          if (!node) return call.fail(node.error());
          server.forward(*node, call.request(), call.responder());
        });
  };
}

}  // namespace

Routes forwarded_routes(server::Server& server) {
  const auto to_allocation = forward_to(server, node_of_allocation);
  const auto to_node = forward_to(server, named_node);
  return {
      {Verb::get, "/v1/client/fs/ls/{id}", "read-fs", to_allocation},
      {Verb::get, "/v1/client/fs/stat/{id}", "read-fs", to_allocation},
      {Verb::get, "/v1/client/fs/cat/{id}", "read-fs", to_allocation},
      {Verb::get, "/v1/client/fs/readat/{id}", "read-fs", to_allocation},
      {Verb::get, "/v1/client/fs/stream/{id}", "read-fs", to_allocation},
      {Verb::get, "/v1/client/fs/logs/{id}", "read-logs", to_allocation},
      {Verb::put, "/v1/client/allocation/{id}/signal", "alloc-lifecycle", to_allocation},
      {Verb::put, "/v1/client/allocation/{id}/restart", "alloc-lifecycle", to_allocation},
      {Verb::get, "/v1/client/allocation/{id}/gc", "gc-allocation", to_allocation},
      {Verb::put, "/v1/client/allocation/{id}/gc", "gc-allocation", to_allocation},
      {Verb::get, "/v1/client/allocation/{id}/stats", "read-job", to_allocation},
      {Verb::get, "/v1/client/allocation/{id}/checks", "read-job", to_allocation},
      {Verb::get, "/v1/allocation/{id}/checks", "read-job", to_allocation},
      {Verb::get, "/v1/client/allocation/{id}/exec", "alloc-exec", to_allocation},
      {Verb::get, "/v1/client/allocation/{id}/snapshot", "management", to_allocation},
      {Verb::get, "/v1/client/stats", "node:read", to_node},
      {Verb::get, "/v1/client/metadata", "node:read", to_node},
      {Verb::put, "/v1/client/metadata", "node:write", to_node},
      {Verb::get, "/v1/client/gc", "node:write", to_node},
      {Verb::put, "/v1/client/gc", "node:write", to_node},
  };
}

}  // namespace berth::api
