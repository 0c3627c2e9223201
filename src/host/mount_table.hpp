#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace berth::host {

struct MountEntry {
  int64_t id = 0;
  std::string point;
  bool is_shared = false;
};

// The agent's mounts. It asks no file system, so a dead one cannot hang it.
Result<std::vector<MountEntry>> read_mount_table();

std::vector<MountEntry> parse_mount_table(std::string_view mountinfo);

}  // namespace berth::host
