#pragma once

#include <span>
#include <string>
#include <string_view>

#include <sys/stat.h>

#include "base/result.hpp"
#include "runtime/descriptor.hpp"

namespace berth::host {

// A directory entry that is not a symbolic link. `name` is "." for the directory itself.
struct ConfinedPath {
  Descriptor directory;
  std::string name;
  struct stat info{};
};

// Follows `path` from `root`, never leaving it. What lies in one of the `hidden` directories, which
// are named relative to the root, is refused by where it is on the disk and not by how it was named.
Result<ConfinedPath> confine(const std::string& root, std::span<const std::string> hidden,
                             std::string_view path);

// Opens the very file that was judged, or fails.
Result<Descriptor> open_confined(const ConfinedPath& path, int flags);

bool same_file(const struct stat& left, const struct stat& right);

}  // namespace berth::host
