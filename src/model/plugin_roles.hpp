#pragma once

#include <map>
#include <string>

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

// By the plugins' IDs.
std::map<std::string, PluginRoles> plugins_in(const TaskGroup& group);
std::map<std::string, PluginRoles> plugins_in(const Job& job);

}  // namespace berth
