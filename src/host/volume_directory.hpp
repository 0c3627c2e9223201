#pragma once

#include <string>

#include "model/host_volume.hpp"

// The built-in host volume plugin, mkdir. Both block, and are safe to repeat.
namespace berth::host {

// Returns its path. One that exists keeps the owner and mode that it has.
Result<std::string> make_volume_directory(const std::string& volumes_dir, const HostVolume& volume);

Status remove_volume_directory(const std::string& volumes_dir, const HostVolume& volume);

}  // namespace berth::host
