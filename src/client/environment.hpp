#pragma once

#include <string>

#include "client/interpolation.hpp"
#include "client/settings.hpp"
#include "drivers/driver.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// A task's directories, as it sees them.
struct TaskPaths {
  std::string shared;
  std::string local;
  std::string secrets;
};

TaskPaths task_paths(drivers::FileView view, const std::string& alloc_root, const std::string& task);

void overlay(StringMap& base, const StringMap& top);

// The agent's environment without what the deny list names.
StringMap inheritable_environment(StringMap host_environment, const Settings& settings);

// The NOMAD_ variables, `tokens` and the task's `env`, with references resolved. `outer` holds the node's
// variables and the inherited environment; the result does not repeat those.
StringMap task_environment(const Allocation& alloc, const Task& task, const TaskPaths& paths,
                           const Settings& settings, const Variables& outer, const StringMap& tokens = {});

// Those of the task's own `resources.network`.
List<PortMapping> ports_of(const AllocatedTask& given);

// What the task is given, without the part that is for its secrets directory.
AllocatedMemory memory_limits(const AllocatedTask& given, const Task& task);

}  // namespace berth::client
