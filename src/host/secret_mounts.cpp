#include "host/secret_mounts.hpp"

#include <algorithm>
#include <cerrno>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.hpp"
#include "drivers/os_error.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

using drivers::os_error;

constexpr const char* secrets_name = "secrets";
constexpr int private_size_mb = 8;

bool is_mounted_in(const shim::Descriptor& task_directory, const char* name) {
  const shim::Descriptor mounted = shim::open_subdirectory(task_directory, name);
  struct stat outer{};
  struct stat inner{};
  struct statfs file_system{};
  return mounted && fstat(task_directory.get(), &outer) == 0 && fstat(mounted.get(), &inner) == 0 &&
         inner.st_dev != outer.st_dev && fstatfs(mounted.get(), &file_system) == 0 &&
         file_system.f_type == TMPFS_MAGIC;
}

std::vector<shim::Descriptor> task_directories(const std::string& alloc_root) {
  std::vector<shim::Descriptor> tasks;
  const shim::Descriptor root = shim::open_directory(alloc_root);
  if (!root) return tasks;
  for (const std::string& name : shim::list_directory(root)) {
    if (shim::Descriptor task = shim::open_subdirectory(root, name)) tasks.push_back(std::move(task));
  }
  return tasks;
}

// Tasks can put links in their directories, so the kernel is given what is already open, not its path.
bool mount_tmpfs(const shim::Descriptor& target, const std::string& options) {
  constexpr unsigned long flags = MS_NOEXEC | MS_NOSUID | MS_NODEV;
  return mount("tmpfs", path_of(target).c_str(), "tmpfs", flags, options.c_str()) == 0;
}

// Without `access` it keeps the directory's mode and owner.
Status mount_in_task(const std::string& alloc_root, const std::string& task, const char* name, int size_mb,
                     const std::optional<std::string>& access) {
  const shim::Descriptor task_directory = shim::open_subdirectory(shim::open_directory(alloc_root), task);
  const shim::Descriptor target = shim::open_subdirectory(task_directory, name);
  struct stat status{};
  if (!target || fstat(target.get(), &status) != 0) return os_error("open", name);
  // Files on disk are from an agent that could not mount, and the task still needs them.
  if (is_mounted_in(task_directory, name) || !shim::list_directory(target).empty()) return {};

  const std::string as_it_is =
      fmt::format("mode={:o},uid={},gid={}", status.st_mode & ALLPERMS, status.st_uid, status.st_gid);
  const std::string options = fmt::format("size={}m,{}", size_mb, access.value_or(as_it_is));
  // Linux knows noswap since 6.4.
  if (mount_tmpfs(target, options + ",noswap") || mount_tmpfs(target, options)) return {};
  if (errno != EPERM && errno != EACCES) return os_error("mount a tmpfs on", name);
  static std::once_flag warned;
  std::call_once(warned,
                 [] { log::warn("client: this agent may not mount, so tasks' secrets are on disk"); });
  return {};
}

}  // namespace

Status mount_secrets(const std::string& alloc_root, const std::string& task, int size_mb) {
  return mount_in_task(alloc_root, task, secrets_name, size_mb, std::nullopt);
}

Status mount_private(const std::string& alloc_root, const std::string& task) {
  return mount_in_task(alloc_root, task, private_directory, private_size_mb, "mode=700");
}

bool has_secret_mounts(const std::string& alloc_root) {
  return std::ranges::any_of(task_directories(alloc_root), [](const shim::Descriptor& task) {
    return is_mounted_in(task, secrets_name) || is_mounted_in(task, private_directory);
  });
}

Status unmount_secrets(const std::string& alloc_root) {
  for (const shim::Descriptor& task : task_directories(alloc_root)) {
    if (const shim::Descriptor held = shim::open_subdirectory(task, private_directory))
      unlinkat(held.get(), wallet_name, 0);
    for (const char* name : {secrets_name, private_directory}) {
      if (!is_mounted_in(task, name)) continue;
      // Detached, so that an operator's shell in there does not keep the allocation.
      const std::string path = fmt::format("{}/{}", path_of(task), name);
      if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return os_error("unmount", name);
    }
  }
  return {};
}

}  // namespace berth::host
