#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "csi/calls.hpp"
#include "csi/failure.hpp"

// What the plugin accepts, and how it names things.
namespace berth::local_plugin {

inline constexpr int64_t block_bytes = 4096;
inline constexpr int64_t least_bytes = int64_t{16} << 20;
inline constexpr int64_t default_bytes = int64_t{1} << 30;

// A conflict becomes FAILED_PRECONDITION, too_large OUT_OF_RANGE, and unavailable ABORTED.
csi::Failure refusal(const Error& error);

// A disk's key is a UUID, and its ID is "NODE.KEY".
bool is_key(std::string_view text);
// Empty if the ID is not of that form.
std::string key_in(std::string_view id);

CsiTopology topology_of(const std::string& node_id);
bool allows_node(const std::optional<CsiTopologyRequest>& request, const std::string& node_id);

// The size for a disk that must hold `content_bytes`, or with 0 for an empty one.
Result<int64_t> size_for(const csi::CapacityRange& range, int64_t content_bytes);
bool is_within(const csi::CapacityRange& range, int64_t bytes);

inline bool wants_file_system(const csi::Capability& capability) {
  return capability.attachment_mode == "file-system";
}

// Whether a disk with or without a file system can be used so.
Status check_capability(const csi::Capability& capability, bool has_file_system);

struct MountOptions {
  uint64_t attributes = 0;  // MOUNT_ATTR_*, for one published mount.
  std::string file_system;  // What ext4 is given when the volume is staged.
};

Result<MountOptions> parse_mount_flags(const StringList& flags);

}  // namespace berth::local_plugin
