#pragma once

#include "drivers/usage.hpp"
#include "shim/processes.hpp"

namespace berth::drivers {

// What a process and its descendants use, for a run that no cgroup measures. It reads all of /proc.
Usage measure_tree(const shim::Process& main);

}  // namespace berth::drivers
