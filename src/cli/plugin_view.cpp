#include "cli/plugin_view.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "cli/alloc_view.hpp"

namespace berth::cli {
namespace {

using Instances = std::map<std::string, CsiInfo>;
using Capabilities = std::vector<std::pair<std::string_view, bool>>;

Capabilities controller_capabilities(const CsiInfo& info) {
  const CsiControllerInfo has = info.controller_info.value_or(CsiControllerInfo());
  return {{"ATTACH_READONLY", has.supports_read_only_attach},
          {"CLONE_VOLUME", has.supports_clone},
          {"CONTROLLER_ATTACH_DETACH", has.supports_attach_detach},
          {"CREATE_DELETE_SNAPSHOT", has.supports_create_delete_snapshot},
          {"CREATE_DELETE_VOLUME", has.supports_create_delete},
          {"EXPAND_VOLUME", has.supports_expand},
          {"GET_CAPACITY", has.supports_get_capacity},
          {"GET_VOLUME", has.supports_get},
          {"LIST_SNAPSHOTS", has.supports_list_snapshots},
          {"LIST_VOLUMES", has.supports_list_volumes},
          {"LIST_VOLUMES_PUBLISHED_NODES", has.supports_list_volumes_attached_nodes},
          {"SINGLE_NODE_MULTI_WRITER", has.supports_single_node_multi_writer},
          {"VOLUME_CONDITION", has.supports_condition}};
}

Capabilities node_capabilities(const CsiInfo& info) {
  const CsiNodeInfo has = info.node_info.value_or(CsiNodeInfo());
  return {{"EXPAND_VOLUME", has.supports_expand},
          {"GET_VOLUME_STATS", has.supports_stats},
          {"SINGLE_NODE_MULTI_WRITER", has.supports_single_node_multi_writer},
          {"STAGE_UNSTAGE_VOLUME", has.requires_node_stage_volume},
          {"VOLUME_ACCESSIBILITY_CONSTRAINTS", info.requires_topologies},
          {"VOLUME_CONDITION", has.supports_condition},
          {"VOLUME_MOUNT_GROUP", has.supports_mount_group}};
}

// Those that any instance advertises.
std::string capability_list(const Instances& instances, Capabilities (*capabilities_of)(const CsiInfo&)) {
  std::set<std::string> lines;
  for (const CsiInfo& info : std::views::values(instances)) {
    for (const auto& [name, is_advertised] : capabilities_of(info)) {
      if (is_advertised) lines.insert(fmt::format("  {}", name));
    }
  }
  return join(lines, "\n");
}

std::string topology_table(const Instances& nodes, const View& view) {
  std::vector<Row> rows = {{"Node ID", "Accessible Topology"}};
  for (const auto& [node_id, info] : nodes) {
    if (!info.node_info || !info.node_info->accessible_topology) continue;
    std::vector<std::string> segments;
    for (const auto& [key, value] : info.node_info->accessible_topology->segments) {
      segments.push_back(fmt::format("{}={}", key, value));
    }
    rows.push_back({view.id(node_id), join(segments, ",")});
  }
  return rows.size() > 1 ? table(rows) : "";
}

void add_instances(std::vector<Row>& rows, const char* role, const Instances& instances, const View& view) {
  for (const auto& [node_id, info] : instances) {
    const Duration age = std::max<Duration>(view.now - info.update_time, 0s);
    const std::string state = to_string(info.state);
    std::string_view detail = info.health_description;
    if (detail.starts_with(state + ": ")) detail.remove_prefix(state.size() + 2);
    rows.push_back({view.id(node_id), role, info.alloc_id.empty() ? "<built-in>" : view.id(info.alloc_id),
                    state, format_duration(std::chrono::floor<std::chrono::seconds>(age)),
                    std::string(detail)});
  }
}

std::string instance_table(const CsiPluginInstances& instances, const View& view) {
  std::vector<Row> rows = {{"Node ID", "Role", "Alloc ID", "State", "For", "Detail"}};
  add_instances(rows, "controller", instances.controllers, view);
  add_instances(rows, "node", instances.nodes, view);
  return rows.size() > 1 ? table(rows) : "No instances are running";
}

}  // namespace

std::string plugin_table(std::span<const CsiPluginStub> plugins, const View& /*view*/) {
  std::vector<Row> rows = {{"ID", "Provider", "Controllers Healthy/Expected", "Nodes Healthy/Expected"}};
  for (const CsiPluginStub& plugin : plugins) {
    rows.push_back({plugin.id, plugin.provider,
                    fmt::format("{}/{}", plugin.controllers_healthy, plugin.controllers_expected),
                    fmt::format("{}/{}", plugin.nodes_healthy, plugin.nodes_expected)});
  }
  return table(rows);
}

std::string plugin_facts(const CsiPluginStub& plugin) {
  return key_values({{"ID", plugin.id},
                     {"Provider", plugin.provider},
                     {"Version", plugin.version},
                     {"Controllers Healthy", std::to_string(plugin.controllers_healthy)},
                     {"Controllers Expected", std::to_string(plugin.controllers_expected)},
                     {"Nodes Healthy", std::to_string(plugin.nodes_healthy)},
                     {"Nodes Expected", std::to_string(plugin.nodes_expected)}});
}

Report plugin_report(const CsiPluginStub& plugin, const CsiPluginInstances& instances,
                     std::span<const AllocationStub> allocs, const View& view) {
  Report report = {{.body = plugin_facts(plugin)}};
  if (view.verbose) {
    report.push_back(
        {"Controller Capabilities", capability_list(instances.controllers, controller_capabilities)});
    report.push_back({"Node Capabilities", capability_list(instances.nodes, node_capabilities)});
    report.push_back({"Accessible Topologies", topology_table(instances.nodes, view)});
    std::erase_if(report, [](const Section& section) { return section.body.empty(); });
  }
  report.push_back({"Instances", instance_table(instances, view)});
  report.push_back({"Allocations", allocation_table(allocs, view)});
  return report;
}

std::string plugin_names(const Map<CsiInfo>& plugins) {
  std::vector<std::string> names;
  for (const auto& [id, info] : plugins) {
    names.push_back(info.healthy ? id : fmt::format("{} ({})", id, to_string(info.state)));
  }
  return join(names, ",");
}

}  // namespace berth::cli
