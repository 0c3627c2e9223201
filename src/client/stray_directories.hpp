#pragma once

#include <vector>

#include "client/dependencies.hpp"
#include "volumes/mount_rules.hpp"

namespace berth::client {

// Removes the volumes' directories that none of the records accounts for. One with a mount in it is only
// logged: nothing says which disk that is, so no plugin can be asked to undo it.
void sweep_stray_directories(const Dependencies& dependencies,
                             const std::vector<volumes::MountRecord>& records);

}  // namespace berth::client
