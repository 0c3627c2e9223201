#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "shim/processes.hpp"

// Finds a run's processes once its shim is gone, for where no cgroup holds them.
namespace berth::drivers {

inline constexpr std::string_view run_id_variable = "BERTH_RUN_ID";

// An entry for the task's environment, which its descendants inherit.
std::string run_marker(const std::string& run_id);

// Kills the `known` processes, those that carry the run's marker, and the descendants and sessions of
// both. Returns those that were still alive: call again with them until there are none.
std::vector<shim::Process> kill_strays(const std::string& run_id, const std::vector<shim::Process>& known);

}  // namespace berth::drivers
