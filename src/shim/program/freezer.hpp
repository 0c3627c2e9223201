#pragma once

#include <string>
#include <vector>

#include "shim/processes.hpp"
#include "shim/protocol.hpp"

// Holding a task's processes still, with either version of cgroups and without a container's engine.
namespace berth::shim {

// Empty if the task has no cgroup of its own that can freeze, or is a container that does not run.
std::string find_freezer(const Spec& spec);

bool set_frozen(const std::string& cgroup, bool is_frozen);
// A process that is inside a write may take a while to follow.
bool is_wholly_frozen(const std::string& cgroup);

// Sends SIGKILL to all that is in the cgroup and below it.
void kill_members(const std::string& cgroup);

// All of the task's processes that can be seen from here.
std::vector<Process> find_task_processes(const Spec& spec);

}  // namespace berth::shim
