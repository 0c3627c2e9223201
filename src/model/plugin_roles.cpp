#include "model/plugin_roles.hpp"

#include <algorithm>
#include <filesystem>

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

bool is_plugin_id(std::string_view id) {
  constexpr size_t longest = 128;
  const auto is_unfit = [](char c) { return c == '/' || c == ':' || static_cast<unsigned char>(c) < ' '; };
  return !id.empty() && id.size() <= longest && id != "." && id != ".." && std::ranges::none_of(id, is_unfit);
}

std::string path_in_task(const std::string& written) {
  std::string path = (std::filesystem::path("/") / written).lexically_normal();
  while (path.ends_with('/')) {
    path.pop_back();
  }
  return path;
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
