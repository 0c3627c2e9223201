#include "local_plugin/mounts.hpp"

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

#include "base/text.hpp"
#include "local_plugin/loop_device.hpp"
#include "local_plugin/os_error.hpp"

namespace berth::local_plugin {

Result<std::optional<Mount>> mount_at(const std::string& path) {
  struct statx info{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, STATX_TYPE, &info) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    return cannot("examine", path);
  }
  if ((info.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0) return std::nullopt;
  struct statvfs flags{};
  if (statvfs(path.c_str(), &flags) != 0) return cannot("examine", path);
  const bool is_device_file = S_ISBLK(info.stx_mode);
  return Mount{.device = is_device_file ? makedev(info.stx_rdev_major, info.stx_rdev_minor)
                                        : makedev(info.stx_dev_major, info.stx_dev_minor),
               .is_device_file = is_device_file,
               .is_read_only = (flags.f_flag & ST_RDONLY) != 0};
}

Status mount_ext4(const std::string& device, const std::string& path, const std::string& options) {
  const Descriptor directory(open(path.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!directory) return cannot("open", path);
  const std::string place = fmt::format("/proc/self/fd/{}", directory.get());
  if (mount(device.c_str(), place.c_str(), "ext4", MS_NODEV, options.c_str()) == 0) return {};
  if (errno == EINVAL && !options.empty())
    return invalid("ext4 refuses a mount flag; the kernel's log names it");
  return cannot("mount ext4 on", path);
}

Status bind_mount(const std::string& source, const std::string& target, uint64_t attributes) {
  const Descriptor tree(open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  struct stat info{};
  if (!tree || fstat(tree.get(), &info) != 0) return cannot("bind", source);
  // Private, or a mount below one task's copy would appear in all the others.
  mount_attr wanted{.attr_set = attributes, .attr_clr = MOUNT_ATTR__ATIME, .propagation = MS_PRIVATE};
  if (mount_setattr(tree.get(), "", AT_EMPTY_PATH, &wanted, sizeof wanted) != 0)
    return cannot("bind", source);

  const int made =
      S_ISDIR(info.st_mode) ? mkdir(target.c_str(), 0750) : mknod(target.c_str(), S_IFREG | 0600, 0);
  if (made != 0 && errno != EEXIST) return cannot("make", target);
  if (move_mount(tree.get(), "", AT_FDCWD, target.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0) return {};
  return cannot("mount on", target);
}

Status unmount(const std::string& path, const std::string& key) {
  while (true) {
    const Result<std::optional<Mount>> mount = mount_at(path);
    if (!mount) return mount.error();
    if (!*mount) return {};
    if (!is_loop_of((*mount)->device, key)) {
      return make_error(ErrorKind::conflict, "something else is mounted on {}", quote(path));
    }
    if (umount2(path.c_str(), UMOUNT_NOFOLLOW) != 0) return cannot("unmount", path);
  }
}

Descriptor open_on(dev_t device, const std::string& path) {
  Descriptor directory(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat info{};
  if (!directory || fstat(directory.get(), &info) != 0 || info.st_dev != device) return {};
  return directory;
}

}  // namespace berth::local_plugin
