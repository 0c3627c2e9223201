#include "host/secret_mounts.hpp"

#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/log.hpp"
#include "drivers/os_error.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

using drivers::os_error;

constexpr const char* secrets_name = "secrets";

bool is_mounted_in(const shim::Descriptor& task_directory) {
  const shim::Descriptor secrets = shim::open_subdirectory(task_directory, secrets_name);
  struct stat outer{};
  struct stat inner{};
  struct statfs file_system{};
  return secrets && fstat(task_directory.get(), &outer) == 0 && fstat(secrets.get(), &inner) == 0 &&
         inner.st_dev != outer.st_dev && fstatfs(secrets.get(), &file_system) == 0 &&
         file_system.f_type == TMPFS_MAGIC;
}

std::vector<shim::Descriptor> tasks_with_mounts(const std::string& alloc_root) {
  std::vector<shim::Descriptor> tasks;
  const shim::Descriptor root = shim::open_directory(alloc_root);
  if (!root) return tasks;
  for (const std::string& name : shim::list_directory(root)) {
    shim::Descriptor task = shim::open_subdirectory(root, name);
    if (task && is_mounted_in(task)) tasks.push_back(std::move(task));
  }
  return tasks;
}

// Tasks can put links in their directories, so the kernel is given what is already open, not its path.
bool mount_tmpfs(const shim::Descriptor& target, const std::string& options) {
  constexpr unsigned long flags = MS_NOEXEC | MS_NOSUID | MS_NODEV;
  return mount("tmpfs", path_of(target).c_str(), "tmpfs", flags, options.c_str()) == 0;
}

}  // namespace

Status mount_secrets(const std::string& alloc_root, const std::string& task, int size_mb) {
  const shim::Descriptor task_directory = shim::open_subdirectory(shim::open_directory(alloc_root), task);
  const shim::Descriptor secrets = shim::open_subdirectory(task_directory, secrets_name);
  struct stat status{};
  if (!secrets || fstat(secrets.get(), &status) != 0) return os_error("open", secrets_name);
  // Files on disk are from an agent that could not mount, and the task still needs them.
  if (is_mounted_in(task_directory) || !shim::list_directory(secrets).empty()) return {};

  const std::string options = fmt::format("size={}m,mode={:o},uid={},gid={}", size_mb,
                                          status.st_mode & ALLPERMS, status.st_uid, status.st_gid);
  // Linux knows noswap since 6.4.
  if (mount_tmpfs(secrets, options + ",noswap") || mount_tmpfs(secrets, options)) return {};
  if (errno != EPERM && errno != EACCES) return os_error("mount a tmpfs on", secrets_name);
  static std::once_flag warned;
  std::call_once(warned,
                 [] { log::warn("client: this agent may not mount, so tasks' secrets are on disk"); });
  return {};
}

bool has_secret_mounts(const std::string& alloc_root) {
  return !tasks_with_mounts(alloc_root).empty();
}

Status unmount_secrets(const std::string& alloc_root) {
  for (const shim::Descriptor& task : tasks_with_mounts(alloc_root)) {
    // Detached, so that an operator's shell in there does not keep the allocation.
    const std::string path = fmt::format("{}/{}", path_of(task), secrets_name);
    if (umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return os_error("unmount", secrets_name);
  }
  return {};
}

}  // namespace berth::host
