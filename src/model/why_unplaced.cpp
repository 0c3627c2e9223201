#include "model/why_unplaced.hpp"

#include "base/text.hpp"
#include "model/consul_rules.hpp"

namespace berth {
namespace {

// The scheduler's names for what ran out, in a user's terms.
std::string explain_shortage(const std::string& dimension, int nodes) {
  const std::string where = count_of(nodes, "node");
  if (dimension == "cpu") return fmt::format("Not enough cpu is free on {}", where);
  if (dimension == "memory" || dimension == "disk")
    return fmt::format("Not enough {} is free on {}", dimension, where);
  if (dimension == "cores") return fmt::format("Not enough cores are free on {}", where);
  if (dimension.starts_with("network: ")) return fmt::format("No fitting port on {} ({})", where, dimension);
  return fmt::format("No room on {} ({})", where, dimension);
}

std::string explain_objection(const std::string& objection, int nodes) {
  const std::string where = count_of(nodes, "node");
  if (objection.starts_with("CSI volume ") || objection == consul_is_absent)
    return fmt::format("{} ({})", objection, where);
  return fmt::format("Constraint {} rules out {}", quote(objection), where);
}

std::string explain_no_nodes(const PlacementMetrics& metrics) {
  if (metrics.nodes_in_pool == 0 && !metrics.node_pool.empty()) {
    return fmt::format("No node is ready and eligible in node pool {}", quote(metrics.node_pool));
  }
  return "No node is ready and eligible in the job's datacenters";
}

}  // namespace

std::vector<std::string> why_unplaced(const PlacementMetrics& metrics) {
  std::vector<std::string> causes;
  if (metrics.nodes_evaluated == 0) causes.push_back(explain_no_nodes(metrics));
  for (const auto& [datacenter, nodes] : metrics.nodes_available) {
    if (nodes == 0) causes.push_back(fmt::format("Datacenter {} has no usable node", quote(datacenter)));
  }
  for (const auto& [constraint, nodes] : metrics.constraint_filtered) {
    causes.push_back(explain_objection(constraint, nodes));
  }
  for (const auto& [dimension, nodes] : metrics.dimension_exhausted) {
    causes.push_back(explain_shortage(dimension, nodes));
  }
  for (const auto& [node_class, nodes] : metrics.class_filtered) {
    causes.push_back(fmt::format("Of class {}, {} ruled out", quote(node_class), count_of(nodes, "node")));
  }
  for (const auto& [node_class, nodes] : metrics.class_exhausted) {
    causes.push_back(fmt::format("Of class {}, {} without room", quote(node_class), count_of(nodes, "node")));
  }
  if (causes.empty())
    causes.push_back(fmt::format("No fit among {}", count_of(metrics.nodes_evaluated, "node")));
  return causes;
}

}  // namespace berth
