#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "cli/layout.hpp"
#include "model/node.hpp"
#include "model/statistics.hpp"

// Measured use of resources, for the reports on allocations and nodes.
namespace berth::cli {

struct AllocUsage {
  std::map<std::string, TaskStats> tasks;
  bool detailed = false;
};

struct NodeUsage {
  std::optional<HostStats> host;
  std::optional<ResourceUsage> allocations;  // Their sum.
  bool detailed = false;
};

Report task_usage_details(const ResourceUsage& usage);

// Empty if nothing was measured.
Report node_usage_report(const Node& node, const NodeUsage& usage);

}  // namespace berth::cli
