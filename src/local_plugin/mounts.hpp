#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <sys/types.h>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"

// None of these follows a link at the end of a path. All of them block.
namespace berth::local_plugin {

struct Mount {
  dev_t device = 0;  // That of its file system, or the one that it is the file of.
  bool is_device_file = false;
  bool is_read_only = false;
};

// Nothing unless the path is a mount point.
Result<std::optional<Mount>> mount_at(const std::string& path);

Status mount_ext4(const std::string& device, const std::string& path, const std::string& options);

// Makes `target` too. The mount appears with its MOUNT_ATTR_* already set, so no crash leaves it writable.
Status bind_mount(const std::string& source, const std::string& target, uint64_t attributes);

// Leaves what is not of that disk alone, and calls it a conflict. That nothing is mounted is no error.
Status unmount(const std::string& path, const std::string& key);

// Invalid unless the path is a directory on that device.
Descriptor open_on(dev_t device, const std::string& path);

}  // namespace berth::local_plugin
