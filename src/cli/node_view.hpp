#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "cli/layout.hpp"
#include "cli/usage_view.hpp"
#include "model/allocation.hpp"
#include "model/node.hpp"

namespace berth::cli {

struct NodeColumns {
  bool os = false;
  std::optional<std::map<std::string, int>> running_allocs;  // By node ID.
};
// The terms of the drain under way.
std::string describe_drain(const Node& node);

std::string node_table(std::span<const NodeStub> nodes, const View& view, const NodeColumns& columns);

// `allocs` starts with the newest.
Report node_report(const Node& node, std::span<const Allocation> allocs, const View& view,
                   const NodeUsage& usage = {});
Report short_node_report(const Node& node, std::span<const Allocation> allocs, const View& view);

}  // namespace berth::cli
