#pragma once

#include <string>

#include "base/result.hpp"

// A tmpfs on each task's secrets/, so that what is written there never reaches a disk. These block.
namespace berth::host {

// Does nothing if it is there, or if the agent has no right to mount.
Status mount_secrets(const std::string& alloc_root, const std::string& task, int size_mb);

bool has_secret_mounts(const std::string& alloc_root);
Status unmount_secrets(const std::string& alloc_root);

}  // namespace berth::host
