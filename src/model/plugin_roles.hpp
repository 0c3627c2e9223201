#pragma once

#include <map>
#include <string>
#include <string_view>

#include "model/job.hpp"

namespace berth {

// The services of a CSI plugin that a task, a group or a job is there to provide.
struct PluginRoles {
  bool controller = false;
  bool node = false;
  bool operator==(const PluginRoles&) const = default;
};

inline PluginRoles operator|(PluginRoles left, PluginRoles right) {
  return {.controller = left.controller || right.controller, .node = left.node || right.node};
}

PluginRoles roles_of(const TaskCsiPluginConfig& plugin);

// Whether it can name a directory that a container engine will mount: at most 128 bytes, with no slash,
// colon or control character, and not "." or "..".
bool is_plugin_id(std::string_view id);

// A `mount_dir` or `stage_publish_base_dir` as an absolute path with no final slash. Empty for the root.
std::string path_in_task(const std::string& written);

// By the plugins' IDs.
std::map<std::string, PluginRoles> plugins_in(const TaskGroup& group);
std::map<std::string, PluginRoles> plugins_in(const Job& job);

}  // namespace berth
