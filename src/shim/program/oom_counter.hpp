#pragma once

#include <string>

namespace berth::shim {

// Whether this file of a cgroup, of either version, counts a kill for lack of memory.
bool counts_oom_kills(const std::string& counter_path);

}  // namespace berth::shim
