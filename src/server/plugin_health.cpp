#include "server/plugin_health.hpp"

#include <set>
#include <string_view>

#include "model/plugin_roles.hpp"
#include "server/csi_plugins.hpp"

namespace berth::server {
namespace {

bool is_ready(const Ref<Node>& node) {
  return node && node->status == NodeStatus::ready;
}

int expected_of(const store::State& state, const Job& job, const TaskGroup& group) {
  if (!runs_on_every_node(job)) return *group.count;
  std::set<std::string_view> nodes;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key(job))) {
    const bool is_meant_to_run = alloc->desired_status == DesiredStatus::run &&
                                 alloc->task_group == group.name &&
                                 alloc->job->create_index == job.create_index;
    if (is_meant_to_run && is_ready(state.find<Node>(alloc->node_id))) nodes.insert(alloc->node_id);
  }
  return static_cast<int>(nodes.size());
}

void add_expected(const store::State& state, const Job& job, const std::string& plugin_id,
                  PluginCounts& counts) {
  for (const TaskGroup& group : job.task_groups) {
    const PluginRoles roles = plugins_in(group)[plugin_id];
    if (!roles.controller && !roles.node) continue;
    const int expected = expected_of(state, job, group);
    if (roles.controller) counts.controllers_expected += expected;
    if (roles.node) counts.nodes_expected += expected;
  }
}

void add_instance(const Ref<Node>& node, const CsiInfo& info, int& healthy, int& expected) {
  if (!is_ready(node)) return;
  if (info.healthy) ++healthy;
  if (info.alloc_id.empty()) ++expected;
}

bool is_current(const Allocation& alloc) {
  return !has_ended(alloc) || (alloc.desired_status == DesiredStatus::run && alloc.next_allocation.empty());
}

}  // namespace

PluginCounts count_plugin(const store::State& state, const std::string& plugin_id) {
  PluginCounts counts;
  for (const Ref<Job>& job : state.jobs_of_plugin(plugin_id)) {
    if (is_live(*job)) add_expected(state, *job, plugin_id, counts);
  }
  for (const Ref<Node>& node : state.nodes_by_controller().of(plugin_id)) {
    add_instance(node, node->csi_controller_plugins.at(plugin_id), counts.controllers_healthy,
                 counts.controllers_expected);
  }
  for (const Ref<Node>& node : state.nodes_by_node_plugin().of(plugin_id)) {
    add_instance(node, node->csi_node_plugins.at(plugin_id), counts.nodes_healthy, counts.nodes_expected);
  }
  return counts;
}

std::map<std::string, PluginCounts> count_plugins(const store::State& state) {
  std::map<std::string, PluginCounts> plugins;
  for (const auto& [id, plugin] : state.table<CsiPlugin>().rows()) {
    plugins[id] = count_plugin(state, id);
  }
  return plugins;
}

CsiInfo as_seen(const Node& node, CsiInfo info) {
  if (node.status == NodeStatus::ready) return info;
  info.healthy = false;
  info.state = CsiPluginState::broken;
  info.health_description = "its node is " + to_string(node.status);
  info.update_time = Timestamp(std::chrono::seconds(node.status_updated_at));
  return info;
}

std::vector<Ref<Allocation>> allocations_of_plugin(const store::State& state, const std::string& plugin_id) {
  std::vector<Ref<Allocation>> found;
  for (const Ref<Job>& job : state.jobs_of_plugin(plugin_id)) {
    for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::job_key(*job))) {
      if (is_current(*alloc) && plugins_in(group_of(*alloc)).contains(plugin_id)) found.push_back(alloc);
    }
  }
  return found;
}

}  // namespace berth::server
