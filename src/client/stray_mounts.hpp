#pragma once

#include <vector>

#include "client/dependencies.hpp"
#include "volumes/mount_rules.hpp"

namespace berth::client {

// Logs the volumes' mounts that none of the records accounts for. Nothing says which disk such a mount is of,
// so no plugin can be asked to undo it.
void report_stray_mounts(const Dependencies& dependencies, const std::vector<volumes::MountRecord>& records);

}  // namespace berth::client
