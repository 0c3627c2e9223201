#include "scheduler/metrics.hpp"

#include <string>

#include "scheduler/feasibility.hpp"

namespace berth::scheduler {
namespace {

void increment(Map<int>& counts, std::string_view key) {
  if (const auto found = counts.find(key); found != counts.end()) {
    ++found->second;
  } else if (!key.empty()) {
    counts.emplace(key, 1);
  }
}

}  // namespace

PlacementMetrics blank_metrics(const Job& job) {
  PlacementMetrics metrics{.node_pool = *job.node_pool};
  for (const std::string& datacenter : job.datacenters) {
    if (datacenter.find('*') == std::string::npos) metrics.nodes_available[datacenter] = 0;
  }
  return metrics;
}

bool note_candidate(PlacementMetrics& metrics, const Job& job, const Node& node) {
  if (!accepts_work(node) || !in_pool(job, node)) return false;
  ++metrics.nodes_in_pool;
  if (!in_scope(job, node)) return false;
  ++metrics.nodes_evaluated;
  increment(metrics.nodes_available, node.datacenter);
  return true;
}

void note_filtered(PlacementMetrics& metrics, const Node& node, std::string_view constraint) {
  ++metrics.nodes_filtered;
  increment(metrics.class_filtered, node.node_class);
  increment(metrics.constraint_filtered, constraint);
}

void note_exhausted(PlacementMetrics& metrics, const Node& node, std::string_view dimension) {
  ++metrics.nodes_exhausted;
  increment(metrics.class_exhausted, node.node_class);
  increment(metrics.dimension_exhausted, dimension);
}

}  // namespace berth::scheduler
