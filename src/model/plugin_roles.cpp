#include "model/plugin_roles.hpp"

namespace berth {
namespace {

void add_plugins(std::map<std::string, PluginRoles>& plugins, const TaskGroup& group) {
  for (const Task& task : group.tasks) {
    if (!task.csi_plugin_config) continue;
    PluginRoles& roles = plugins[task.csi_plugin_config->id];
    roles = roles | roles_of(*task.csi_plugin_config);
  }
}

}  // namespace

PluginRoles roles_of(const TaskCsiPluginConfig& plugin) {
  return {.controller = plugin.type != "node", .node = plugin.type != "controller"};
}

std::map<std::string, PluginRoles> plugins_in(const TaskGroup& group) {
  std::map<std::string, PluginRoles> plugins;
  add_plugins(plugins, group);
  return plugins;
}

std::map<std::string, PluginRoles> plugins_in(const Job& job) {
  std::map<std::string, PluginRoles> plugins;
  for (const TaskGroup& group : job.task_groups) {
    add_plugins(plugins, group);
  }
  return plugins;
}

}  // namespace berth
