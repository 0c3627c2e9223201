#pragma once

#include <string>

#include "base/result.hpp"

// A container's mounts reach the node only through a directory that is on a shared mount.
namespace berth::host {

// Where the mount that holds the directory is not shared, the directory becomes a shared mount of its own.
Status share_mounts_in(const std::string& directory);

// Undoes that, unless something is still mounted inside.
void stop_sharing_mounts_in(const std::string& directory);

}  // namespace berth::host
