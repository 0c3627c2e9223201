#include "api/allocation_views.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "server/fencing.hpp"
#include "server/nodes.hpp"

namespace berth::api {
namespace {

using server::Context;
using server::Edit;
using store::State;
using store::topic;

// What a node has given to allocations that have not ended.
struct NodeLoad {
  std::string node_id;
  int allocations = 0;
  int64_t cpu = 0;
  int64_t memory_mb = 0;
  int64_t disk_mb = 0;
};
BOOST_DESCRIBE_STRUCT(NodeLoad, (), (node_id, allocations, cpu, memory_mb, disk_mb))

void write_node(JsonWriter& out, const Ref<Node>& node) {
  write_json(out, *node);
}

std::string attribute(const Node& node, std::string_view name) {
  const auto found = node.attributes.find(name);
  return found == node.attributes.end() ? "" : found->second;
}

NodeStub stub_of(const Node& node, bool with_resources, bool with_os) {
  auto stub = project<NodeStub>(node);
  stub.address = node.http_addr.substr(0, node.http_addr.rfind(':'));
  std::erase_if(stub.address, [](char c) { return c == '[' || c == ']'; });
  stub.version = attribute(node, "nomad.version");
  stub.attributes = with_os ? StringMap{{"os.name", attribute(node, "os.name")}} : StringMap{};
  if (with_resources) {
    stub.node_resources = node.node_resources;
    stub.reserved_resources = node.reserved_resources;
  }
  return stub;
}

void list_nodes(const Context& context, const Call& call) {
  const Result<bool> resources = call.flag("resources");
  const Result<bool> os = call.flag("os");
  if (!resources || !os) return call.fail(resources ? os.error() : resources.error());
  const RowForm<Ref<Node>> form{
      .position = [](const Ref<Node>& node) { return node->id; },
      .write = [resources = *resources, os = *os](
                   JsonWriter& out,
                   const Ref<Node>& node) { write_json(out, stub_of(*node, resources, os)); },
      .write_for_filter = write_node};
  serve_read(context, call, {topic<Node>()}, [&context, call, form](const State& state) {
    std::vector<Ref<Node>> nodes = state.table<Node>().with_prefix(call.text("prefix"));
    std::erase_if(nodes, [&](const Ref<Node>& node) { return !is_in_pool_of(call, node->node_pool); });
    return answer_list(context.executor, index_of_table<Node>(state), std::move(nodes), form);
  });
}

void list_node_loads(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Node>(), topic<Allocation>()}, [](const State& state) {
    std::vector<NodeLoad> loads;
    for (const auto& [id, node] : state.table<Node>().rows()) {
      const store::NodeUsage& usage = state.usage_of(id);
      loads.push_back({id, usage.allocations, usage.cpu_shares, usage.memory_mb, usage.disk_mb});
    }
    return answer_with(std::max(index_of_table<Node>(state), index_of_table<Allocation>(state)),
                       std::move(loads));
  });
}

void read_node(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Node>(call.id())}, [call](const State& state) {
    const auto node = find_by_id<Node>(state, call.id(), "node");
    if (!node) return refuse(index_of_table<Node>(state), node.error());
    return answer_object(*node, write_node);
  });
}

void node_allocations(const Context& context, const Call& call) {
  serve_read(context, call, {topic<Allocation>(call.id())}, [&context, call](const State& state) {
    std::vector<Ref<Allocation>> allocs = state.allocations_by_node().list(call.id());
    keep_allowed(call, "read-job", allocs);
    return answer_list(context.executor, index_of_table<Allocation>(state), std::move(allocs),
                       {by_creation<Allocation>, write_allocation, write_allocation});
  });
}

void change(const Context& context, const Call& call,
            const std::function<Result<NodeWriteReply>(Edit&, const Node&)>& step) {
  serve_write(context, call, [&](Edit& edit) -> Result<std::string> {
    const auto node = find_by_id<Node>(edit.state(), call.id(), "node");
    if (!node) return node.error();
    return as_reply(step(edit, **node));
  });
}

void eligibility(const Context& context, const Call& call) {
  const auto request = call.body<EligibilityRequest>();
  if (!request) return call.fail(request.error());
  if (!request->eligibility) return call.fail(invalid(R"(Eligibility must be "eligible" or "ineligible")"));
  change(context, call, [&](Edit& edit, const Node& node) {
    return server::set_eligibility(edit, node, *request->eligibility);
  });
}

void drain(const Context& context, const Call& call) {
  const auto request = call.body<DrainRequest>();
  if (!request) return call.fail(request.error());
  change(context, call,
         [&](Edit& edit, const Node& node) { return server::update_drain(edit, node, *request); });
}

void evaluate_node(const Context& context, const Call& call) {
  change(context, call, server::evaluate_node);
}

void fence(const server::Server& server, const Call& call) {
  const auto is_connected = [&](const std::string& node_id) { return server.is_connected(node_id); };
  serve_write(server.context(), call, [&](Edit& edit) -> Result<std::string> {
    const Result<std::string> message = server::fence_node(edit, call.id(), is_connected);
    if (!message) return message.error();
    return to_json(FenceReply{*message, edit.index()});
  });
}

void purge(const Context& context, const Call& call) {
  change(context, call, server::purge_node);
}

}  // namespace

Routes node_routes(server::Server& server) {
  const Context& context = server.context();
  return {
      {Verb::get, "/v1/nodes", "node:read", with(context, list_nodes)},
      {Verb::get, "/v1/nodes/usage", "node:read", with(context, list_node_loads)},
      {Verb::get, "/v1/node/pool/{id}/nodes", "node:read node_pool:read", with(context, list_nodes)},
      {Verb::get, "/v1/node/{id}", "node:read", with(context, read_node)},
      {Verb::get, "/v1/node/{id}/allocations", "node:read", with(context, node_allocations)},
      {Verb::put, "/v1/node/{id}/drain", "node:write", with(context, drain)},
      {Verb::put, "/v1/node/{id}/eligibility", "node:write", with(context, eligibility)},
      {Verb::put, "/v1/node/{id}/evaluate", "node:write", with(context, evaluate_node)},
      {Verb::put, "/v1/node/{id}/fence", "node:write", [&server](const Call& call) { fence(server, call); }},
      {Verb::put, "/v1/node/{id}/purge", "node:write", with(context, purge)},
  };
}

}  // namespace berth::api
