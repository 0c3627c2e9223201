#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// What a job may ask of the inside of a volume: its owner, and a subdirectory to mount.
namespace berth {

struct VolumeOwner {
  uint32_t uid = 0;
  std::optional<uint32_t> gid;  // Unset leaves the group as it is.
  bool operator==(const VolumeOwner&) const = default;
};

// "UID" or "UID:GID". Names are refused, since they may mean other numbers on each node and in each image.
Result<VolumeOwner> parse_volume_owner(std::string_view text);

// The names along a relative path without "..". None for "" and ".".
Result<std::vector<std::string>> parse_subdirectory(std::string_view path);

}  // namespace berth
