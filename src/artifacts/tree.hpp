#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sys/types.h>

#include "base/result.hpp"
#include "shim/descriptor.hpp"

// Trees of files that strangers wrote, and directories that tasks can change. Each step opens one name in
// an open directory and follows no link, so no path can lead elsewhere.
namespace berth::artifacts {

using shim::Descriptor;
using Names = std::vector<std::string>;

struct Owner {
  uid_t uid = 0;
  gid_t gid = 0;
};

// One name in an open directory.
struct Place {
  Descriptor directory;
  std::string name;
};

// Without empty names and ".". A ".." is refused.
Result<Names> names_of(std::string_view path);

// The last of `names`, which must not be empty. The directories before it are made if they are missing.
Result<Place> make_way(const Descriptor& root, const Names& names, std::optional<Owner> owner = {});

// The one entry that `patterns` lead to from `start`.
Result<Place> find_one(Place start, const Names& patterns);

bool is_directory(const Place& place);

// Fails for a symbolic link at or below `place` that could lead out of it.
Status check_links(const Place& place);

// Gives all at and below `place` to the owner, and puts it on the disk.
Status settle(const Place& place, std::optional<Owner> owner);

// Moves `from` to `to`. Directories are merged, and a file or link that is in the way is replaced.
Status merge(const Place& from, const Place& to);

}  // namespace berth::artifacts
