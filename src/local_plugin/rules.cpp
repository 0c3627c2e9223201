#include "local_plugin/rules.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include <sys/mount.h>

#include "base/text.hpp"
#include "model/volume_home.hpp"

namespace berth::local_plugin {
namespace {

struct AttributeFlag {
  std::string_view name;
  uint64_t mask;
  uint64_t value;
};

constexpr std::array<AttributeFlag, 14> attribute_flags = {{
    {"defaults", 0, 0},
    {"nodev", 0, 0},
    {"ro", MOUNT_ATTR_RDONLY, MOUNT_ATTR_RDONLY},
    {"rw", MOUNT_ATTR_RDONLY, 0},
    {"nosuid", MOUNT_ATTR_NOSUID, MOUNT_ATTR_NOSUID},
    {"suid", MOUNT_ATTR_NOSUID, 0},
    {"noexec", MOUNT_ATTR_NOEXEC, MOUNT_ATTR_NOEXEC},
    {"exec", MOUNT_ATTR_NOEXEC, 0},
    {"nodiratime", MOUNT_ATTR_NODIRATIME, MOUNT_ATTR_NODIRATIME},
    {"diratime", MOUNT_ATTR_NODIRATIME, 0},
    {"noatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_NOATIME},
    {"strictatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_STRICTATIME},
    {"relatime", MOUNT_ATTR__ATIME, MOUNT_ATTR_RELATIME},
    {"atime", MOUNT_ATTR__ATIME, MOUNT_ATTR_RELATIME},
}};

// With these, whoever submits a job could stop the node or reach its other devices.
bool endangers_node(std::string_view flag) {
  return flag == "dev" || flag == "errors=panic" || flag.starts_with("journal_dev") ||
         flag.starts_with("journal_path") || flag.starts_with("source");
}

csi::Code code_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::invalid:
      return csi::Code::invalid_argument;
    case ErrorKind::not_found:
      return csi::Code::not_found;
    case ErrorKind::conflict:
      return csi::Code::failed_precondition;
    case ErrorKind::too_large:
      return csi::Code::out_of_range;
    case ErrorKind::unavailable:
      return csi::Code::aborted;
    default:
      return csi::Code::internal;
  }
}

}  // namespace

csi::Failure refusal(const Error& error) {
  return {code_of(error.kind), error.message};
}

bool is_key(std::string_view text) {
  return text.size() == 36 && text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::string key_in(std::string_view id) {
  const size_t dot = id.rfind('.');
  if (dot == std::string_view::npos || !is_key(id.substr(dot + 1))) return "";
  return std::string(id.substr(dot + 1));
}

CsiTopology topology_of(const std::string& node_id) {
  return {{{std::string(node_segment), node_id}}};
}

bool allows_node(const std::optional<CsiTopologyRequest>& request, const std::string& node_id) {
  if (!request || request->required.empty()) return true;
  return std::ranges::any_of(request->required, [&](const CsiTopology& topology) {
    return std::ranges::all_of(topology.segments, [&](const auto& segment) {
      return equal_ignoring_case(segment.first, node_segment) && segment.second == node_id;
    });
  });
}

Result<int64_t> size_for(const csi::CapacityRange& range, int64_t content_bytes) {
  if (range.required_bytes < 0 || range.limit_bytes < 0) return invalid("a capacity cannot be negative");
  const int64_t limit = range.limit_bytes > 0 ? range.limit_bytes : std::numeric_limits<int64_t>::max();
  const int64_t most = limit - limit % block_bytes;
  const int64_t least = std::max({range.required_bytes, content_bytes, least_bytes});
  if (least > most) {
    return make_error(ErrorKind::too_large,
                      "the volume needs at least {} bytes, in blocks of {}, but its limit is {} bytes", least,
                      block_bytes, limit);
  }
  if (range.required_bytes == 0 && content_bytes == 0) return std::min(default_bytes, most);
  return (least + (block_bytes - 1)) / block_bytes * block_bytes;
}

bool is_within(const csi::CapacityRange& range, int64_t bytes) {
  return bytes >= range.required_bytes && (range.limit_bytes == 0 || bytes <= range.limit_bytes);
}

Status check_capability(const csi::Capability& capability, bool has_file_system) {
  if (capability.attachment_mode.empty() || capability.access_mode.empty()) {
    return invalid("a capability needs an attachment mode and an access mode");
  }
  if (!capability.access_mode.starts_with("single-node-")) {
    return invalid("a local volume is on one node, so its access mode cannot be {}", capability.access_mode);
  }
  if (!wants_file_system(capability)) return {};
  if (!has_file_system) return invalid("it was made as a block device only, and is never formatted later");
  if (!capability.fs_type.empty() && capability.fs_type != "ext4") {
    return invalid("a local volume's file system is ext4, not {}", quote(capability.fs_type));
  }
  const Result<MountOptions> options = parse_mount_flags(capability.mount_flags);
  return options ? Status() : options.error();
}

Result<MountOptions> parse_mount_flags(const StringList& flags) {
  MountOptions options;
  std::vector<std::string_view> others;
  const std::string all = join(flags, ",");
  if (all.size() >= 4096 || all.find('\0') != std::string::npos) {
    return invalid("the mount flags must be text of less than 4 KiB");
  }
  for (const std::string_view flag : split(all, ',')) {
    if (endangers_node(flag))
      return invalid("a mount flag asks to use devices, or to panic the kernel on errors");
    const auto known = std::ranges::find(attribute_flags, flag, &AttributeFlag::name);
    if (known != attribute_flags.end()) {
      options.attributes = (options.attributes & ~known->mask) | known->value;
    } else if (!flag.empty()) {
      others.push_back(flag);
    }
  }
  options.file_system = join(others, ",");
  return options;
}

}  // namespace berth::local_plugin
