#pragma once

#include <string>

#include "base/result.hpp"

// A tmpfs on each task's secrets/, and on its private/ if that holds credentials, so that what is written
// there never reaches a disk. These block.
namespace berth::host {

inline constexpr const char* private_directory = "private";
inline constexpr const char* wallet_name = ".berth-wallet";  // In it.

// These two do nothing if it is there, or if the agent has no right to mount.
Status mount_secrets(const std::string& alloc_root, const std::string& task, int size_mb);
// Only the agent can enter it.
Status mount_private(const std::string& alloc_root, const std::string& task);

bool has_secret_mounts(const std::string& alloc_root);
// Also removes the wallets that could not be kept off the disk.
Status unmount_secrets(const std::string& alloc_root);

}  // namespace berth::host
