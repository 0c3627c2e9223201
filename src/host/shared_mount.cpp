#include "host/shared_mount.hpp"

#include <algorithm>
#include <optional>
#include <vector>

#include <sys/mount.h>

#include "base/text.hpp"
#include "host/mount_table.hpp"
#include "host/remove_tree.hpp"
#include "runtime/descriptor.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

std::optional<int64_t> mount_holding(const std::string& directory) {
  return mount_of(shim::open_directory(directory));
}

bool is_shared(std::optional<int64_t> mount) {
  const Result<std::vector<MountEntry>> table = read_mount_table();
  return table && std::ranges::any_of(
                      *table, [&](const MountEntry& entry) { return entry.id == mount && entry.is_shared; });
}

}  // namespace

Status share_mounts_in(const std::string& directory) {
  const std::optional<int64_t> mount = mount_holding(directory);
  if (is_shared(mount)) return {};
  const char* const path = directory.c_str();
  const bool is_mount_point = mount != mount_holding(directory + "/..");
  if ((is_mount_point || ::mount(path, path, nullptr, MS_BIND | MS_REC, nullptr) == 0) &&
      ::mount(nullptr, path, nullptr, MS_SHARED, nullptr) == 0) {
    return {};
  }
  const std::string cause = errno_text();
  return failure("a node plugin needs {} to be on a shared mount, and the agent cannot make it one: {}",
                 quote(directory), cause);
}

void stop_sharing_mounts_in(const std::string& directory) {
  const std::optional<int64_t> outer = mount_holding(directory + "/..");
  if (mount_holding(directory) != outer && !is_shared(outer)) ::umount2(directory.c_str(), UMOUNT_NOFOLLOW);
}

}  // namespace berth::host
