#include "server/provisioning/homes.hpp"

#include <algorithm>
#include <tuple>

#include "model/csi_volume_rules.hpp"
#include "server/provisioning/intents.hpp"

namespace berth::server {
namespace {

CsiTopology topology_of(const Node& node, const std::string& plugin_id) {
  const auto instance = node.csi_node_plugins.find(plugin_id);
  if (instance == node.csi_node_plugins.end() || !instance->second.node_info) return {};
  return instance->second.node_info->accessible_topology.value_or(CsiTopology{});
}

// The position of the first of `wanted` in which `place` lies, or their number.
size_t first_match(const CsiTopology& place, const List<CsiTopology>& wanted) {
  const auto holds_place = [&](const CsiTopology& one) { return lies_within(place, one); };
  return static_cast<size_t>(std::ranges::find_if(wanted, holds_place) - wanted.begin());
}

}  // namespace

Result<Controller> controller_at(const ControllerCalls& calls, const Destination& destination,
                                 const std::string& unanswered_by) {
  if (destination.node_id.empty()) return calls.choose(destination.plugin_id, unanswered_by);
  return calls.on_node(destination.plugin_id, destination.node_id);
}

std::vector<Ref<Node>> local_controllers(const store::State& state, const std::string& plugin_id) {
  std::vector<Ref<Node>> nodes = state.nodes_by_controller().list(plugin_id);
  std::erase_if(nodes,
                [&](const Ref<Node>& node) { return node_in(topology_of(*node, plugin_id)) != node->id; });
  return nodes;
}

Destination destination_of(const store::State& state, const std::string& plugin_id, const std::string& id) {
  if (local_controllers(state, plugin_id).empty()) return {plugin_id};
  return {plugin_id, id.substr(0, id.find('.'))};
}

Destination destination_of(const store::State& state, const CsiVolume& volume) {
  if (std::string home = home_of(volume); !home.empty()) return {volume.plugin_id, std::move(home)};
  return destination_of(state, volume.plugin_id, volume.external_id.text);
}

Result<std::vector<Ref<Node>>> homes_for(const store::State& state, const CsiVolume& volume) {
  const std::string& plugin_id = volume.plugin_id;
  const std::string& source = volume.clone_id.empty() ? volume.snapshot_id : volume.clone_id.text;
  const std::string source_node = destination_of(state, plugin_id, source).node_id;
  const CsiTopologyRequest request = volume.requested_topologies.value_or(CsiTopologyRequest{});
  const auto is_usable = [&](const Node& node) {
    return accepts_work(node) && node.csi_controller_plugins.at(plugin_id).healthy;
  };

  std::vector<Ref<Node>> nodes = local_controllers(state, plugin_id);
  if (!source.empty()) {
    std::erase_if(nodes, [&](const Ref<Node>& node) { return node->id != source_node; });
    if (nodes.empty())
      return invalid("no node of plugin {} holds the source {}", quote(plugin_id), quote(source));
  }
  if (!request.required.empty()) {
    std::erase_if(nodes, [&](const Ref<Node>& node) {
      return first_match(topology_of(*node, plugin_id), request.required) == request.required.size();
    });
    if (nodes.empty()) {
      return invalid("no node {} lies in a required topology; its segment {} is a node's whole ID",
                     source.empty() ? "with plugin " + quote(plugin_id) : "that holds the source",
                     node_segment);
    }
  } else if (source.empty()) {
    std::erase_if(nodes, [&](const Ref<Node>& node) { return !is_usable(*node); });
    if (nodes.empty()) {
      return make_error(ErrorKind::unavailable, "plugin {} is healthy on no eligible node", quote(plugin_id));
    }
  }

  std::ranges::sort(nodes, {}, [&](const Ref<Node>& node) {
    return std::tuple(!is_usable(*node), first_match(topology_of(*node, plugin_id), request.preferred),
                      state.count_volumes_at_home(plugin_id, node->id), node->id);
  });
  return nodes;
}

Status settle_home(const store::State& state, CsiVolume& volume) {
  if (may_have_disk(volume) || local_controllers(state, volume.plugin_id).empty()) return {};
  const Result<std::vector<Ref<Node>>> homes = homes_for(state, volume);
  if (!homes) return homes.error();
  if (std::ranges::count(*homes, home_of(volume), &Node::id) == 0) set_home(volume, homes->front()->id);
  return {};
}

}  // namespace berth::server
