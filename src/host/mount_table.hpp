#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth::host {

struct MountEntry {
  int64_t id = 0;
  std::string device;  // "MAJOR:MINOR"
  std::string root;    // What is mounted of that device.
  std::string point;
  std::string source;
  bool is_shared = false;
};

// The agent's mounts. It asks no file system, so a dead one cannot hang it.
Result<std::vector<MountEntry>> read_mount_table();

// The mount points inside the directory, in the table's order. Its path must have no link in it.
Result<std::vector<std::string>> mount_points_in(const std::string& directory);

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo);

}  // namespace berth::host
