#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"
#include "local_plugin/shelf.hpp"
#include "runtime/descriptor.hpp"

// Making and growing file systems. All of this blocks.
namespace berth::local_plugin {

// The name of a program of e2fsprogs that is needed and not installed.
std::optional<std::string> missing_tool();

Status format(const std::string& image);

// The error is `unavailable` while a program of grow_unmounted() runs, as one does that outlived its agent.
Status check_not_growing(const Disk& disk);

// For an image on no loop device. False if it is sound but could not be grown.
Result<bool> grow_unmounted(const Disk& disk);

// `root` is a directory of its file system. It is a conflict if that cannot be done while it is mounted.
Status grow_mounted(const Disk& disk, const Descriptor& root);

}  // namespace berth::local_plugin
