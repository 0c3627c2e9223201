#include "scheduler/volume_placement.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "model/volume_rules.hpp"
#include "scheduler/matcher.hpp"

namespace berth::scheduler {
namespace {

// Why the node cannot hold the volume, or "".
std::string obstacle(const store::State& state, const HostVolume& volume, const Node& node) {
  if (node.status != NodeStatus::ready) return "is not ready";
  if (!volume.node_pool.empty() && volume.node_pool != "all" && volume.node_pool != node.node_pool) {
    return fmt::format("is not in node pool {}", quote(volume.node_pool));
  }
  if (!volume.plugin_id.empty() && !node.attributes.contains(volume_plugin_attribute(volume.plugin_id))) {
    return fmt::format("lacks the host volume plugin {}", quote(volume.plugin_id));
  }
  const auto is_namesake = [&](const Ref<HostVolume>& other) { return other->name == volume.name; };
  if (node.host_volumes.contains(volume.name) ||
      std::ranges::any_of(state.volumes_by_node().of(node.id), is_namesake)) {
    return "already has a volume of this name (to update that one, give its id)";
  }
  return "";
}

Result<Ref<Node>> named_node(const store::State& state, const HostVolume& volume) {
  Ref<Node> node = state.find<Node>(volume.node_id);
  if (!node) return invalid("there is no node with the ID {}", quote(volume.node_id));
  const std::string why = obstacle(state, volume, *node);
  if (!why.empty())
    return invalid("cannot place volume {}: node {} {}", quote(volume.name), quote(node->name), why);
  return node;
}

}  // namespace

Result<Ref<Node>> place_volume(const store::State& state, const HostVolume& volume,
                               const std::string& region) {
  if (!volume.node_id.empty()) return named_node(state, volume);

  Job no_job;  // A matcher takes ${node.region} from its job.
  no_job.region = region;
  std::vector<Matcher> matchers;
  for (const auto& [left, right, operand] : volume.constraints) {
    matchers.emplace_back(left, operand, right, no_job);
  }
  const auto objection = [&](const Node& node) -> std::string {
    if (node.scheduling_eligibility != Eligibility::eligible) return "is ineligible";
    for (size_t i = 0; i < matchers.size(); ++i) {
      const auto& [left, right, operand] = volume.constraints[i];
      if (!matchers[i].matches(node))
        return fmt::format("fails the constraint {} {} {}", left, operand, right);
    }
    return obstacle(state, volume, node);
  };
  const auto load = [&](const Node& node) { return state.volumes_by_node().of(node.id).size(); };

  Ref<Node> best;
  std::map<std::string, int> ruled_out;
  for (const auto& [id, node] : state.table<Node>().rows()) {
    if (const std::string why = objection(*node); !why.empty()) {
      ++ruled_out[why];
    } else if (!best || load(*node) < load(*best)) {
      best = node;
    }
  }
  if (best) return best;
  std::vector<std::string> causes;
  for (const auto& [why, nodes] : ruled_out) {
    causes.push_back(fmt::format("{}{} {}", nodes > 1 ? "each of " : "", count_of(nodes, "node"), why));
  }
  return invalid("cannot place volume {}: {}", quote(volume.name),
                 causes.empty() ? "the cluster has no node" : join(causes, "; "));
}

}  // namespace berth::scheduler
