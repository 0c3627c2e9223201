#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {

// The kernel reports this without asking the file system, so a dead mount cannot hang it.
std::optional<int64_t> mount_of(const shim::Descriptor& file);

// Removes the entry `name` of `parent` and all below it. That it does not exist is no error.
// Links are removed, never followed. Whatever is mounted inside is left alone, bind mounts from the same
// file system too; the rest is removed, and the error names the mount point.
Status remove_tree(const std::string& parent, const std::string& name);

}  // namespace berth::host
