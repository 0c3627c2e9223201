#pragma once

#include <memory>
#include <string>

#include "drivers/cgroups.hpp"

namespace berth::host {

// The machine's cgroups, of either version, under the directory `parent` of each hierarchy that is used.
// If they cannot be written, as without root, tasks run without them.
std::shared_ptr<const drivers::Cgroups> open_cgroups(const std::string& parent = "berth.slice",
                                                     const std::string& mount_point = "/sys/fs/cgroup");

}  // namespace berth::host
