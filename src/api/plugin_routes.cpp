#include <algorithm>
#include <utility>
#include <vector>

#include "api/allocation_views.hpp"
#include "api/listing.hpp"
#include "api/resource_routes.hpp"
#include "base/projection.hpp"
#include "model/plugin_status.hpp"
#include "server/plugin_health.hpp"

namespace berth::api {
namespace {

using server::Context;
using store::State;
using store::topic;

// The counts follow from all of these.
std::vector<store::Topic> topics() {
  return {topic<CsiPlugin>(), topic<Node>(), topic<Job>(), topic<Allocation>()};
}

uint64_t index_of_plugins(const State& state) {
  return std::max({index_of_table<CsiPlugin>(state), index_of_table<Node>(state), index_of_table<Job>(state),
                   index_of_table<Allocation>(state)});
}

CsiPluginStub stub_of(const CsiPlugin& plugin, const server::PluginCounts& counts) {
  auto stub = project<CsiPluginStub>(plugin);
  stub.controllers_healthy = counts.controllers_healthy;
  stub.controllers_expected = counts.controllers_expected;
  stub.nodes_healthy = counts.nodes_healthy;
  stub.nodes_expected = counts.nodes_expected;
  return stub;
}

CsiPluginInstances instances_of(const State& state, const std::string& id) {
  CsiPluginInstances instances;
  for (const Ref<Node>& node : state.nodes_by_controller().of(id)) {
    instances.controllers[node->id] = server::as_seen(*node, node->csi_controller_plugins.at(id));
  }
  for (const Ref<Node>& node : state.nodes_by_node_plugin().of(id)) {
    instances.nodes[node->id] = server::as_seen(*node, node->csi_node_plugins.at(id));
  }
  return instances;
}

void list_plugins(const Context& context, const Call& call) {
  if (const std::string type = call.text("type"); !type.empty() && type != "csi") {
    return call.fail(invalid("the parameter type must be csi"));
  }
  serve_read(context, call, topics(), [&context, prefix = call.text("prefix")](const State& state) {
    std::vector<CsiPluginStub> rows;
    for (const auto& [id, counts] : server::count_plugins(state)) {
      if (id.starts_with(prefix)) rows.push_back(stub_of(*state.find<CsiPlugin>(id), counts));
    }
    return answer_list(context.executor, index_of_plugins(state), std::move(rows),
                       {&CsiPluginStub::id, write_json<CsiPluginStub>, write_json<CsiPluginStub>});
  });
}

void read_plugin(const Context& context, const Call& call) {
  serve_read(context, call, topics(), [call, id = call.id()](const State& state) {
    const Result<Ref<CsiPlugin>> plugin = find_by_id<CsiPlugin>(state, id, "plugin");
    if (!plugin) return refuse(index_of_plugins(state), plugin.error());
    std::vector<Ref<Allocation>> allocs = server::allocations_of_plugin(state, id);
    keep_allowed(call, "read-job", allocs);
    auto write = [stub = stub_of(**plugin, server::count_plugin(state, id)),
                  instances = instances_of(state, id), allocs = std::move(allocs)](JsonWriter& out) {
      out.begin_object();
      write_json_fields(out, stub);
      write_json_fields(out, instances);
      out.key("Allocations");
      out.begin_array();
      for (const Ref<Allocation>& alloc : allocs) {
        write_allocation_stub(out, alloc);
      }
      out.end_array();
      out.end_object();
    };
    return answer_json(index_of_plugins(state), std::move(write));
  });
}

}  // namespace

Routes plugin_routes(const Context& context) {
  return {
      {Verb::get, "/v1/plugins", "plugin:list", with(context, list_plugins)},
      {Verb::get, "/v1/plugin/csi/{id}", "plugin:read", with(context, read_plugin)},
  };
}

}  // namespace berth::api
