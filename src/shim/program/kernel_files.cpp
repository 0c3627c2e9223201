#include "shim/program/kernel_files.hpp"

#include <array>
#include <cerrno>
#include <string>
#include <utility>

#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

namespace berth::shim {
namespace {

constexpr unsigned long inert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

// Mounts a new file system, and opens it.
Descriptor mount_new(const Descriptor& parent, const char* name, const char* type, unsigned long flags,
                     const char* options = nullptr) {
  const Descriptor point = open_subdirectory(parent, name);
  if (!point || mount(type, path_of(point).c_str(), type, flags, options) != 0) return {};
  return open_subdirectory(parent, name);
}

// A device can still be written through it, but not be given another owner or mode.
bool bind_read_only(const std::string& source, const Descriptor& directory, const char* name) {
  const Descriptor tree(open_tree(AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC));
  mount_attr wanted{.attr_set = MOUNT_ATTR_RDONLY, .attr_clr = 0, .propagation = MS_PRIVATE, .userns_fd = 0};
  return tree && mount_setattr(tree.get(), "", AT_EMPTY_PATH, &wanted, sizeof wanted) == 0 &&
         move_mount(tree.get(), "", directory.get(), name, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

}  // namespace

// What a task that runs as root could use to change or read the kernel is read-only or empty.
bool mount_proc(const Descriptor& root) {
  const Descriptor proc = mount_new(root, "proc", "proc", inert);
  if (!proc) return false;
  for (const char* name : {"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "asound"}) {
    if (!bind_read_only(path_of(proc) + "/" + name, proc, name) && errno != ENOENT) return false;
  }
  for (const char* name : {"kcore", "keys", "timer_list", "latency_stats"}) {
    if (faccessat(proc.get(), name, F_OK, 0) == 0 && !bind_read_only("/dev/null", proc, name)) return false;
  }
  return true;
}

bool mount_sys(const Descriptor& root) {
  return static_cast<bool>(mount_new(root, "sys", "sysfs", inert | MS_RDONLY));
}

// No mount in the sandbox honours a device that the task makes, so these are bound one by one.
bool mount_dev(const Descriptor& root) {
  const Descriptor dev = mount_new(root, "dev", "tmpfs", inert, "mode=755,size=64k");
  if (!dev) return false;
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"}) {
    if (mknodat(dev.get(), name, S_IFREG, 0) != 0) return false;
    if (!bind_read_only(std::string("/dev/") + name, dev, name) && errno != ENOENT) return false;
  }
  static constexpr std::array<std::pair<const char*, const char*>, 5> links{{{"fd", "/proc/self/fd"},
                                                                             {"stdin", "/proc/self/fd/0"},
                                                                             {"stdout", "/proc/self/fd/1"},
                                                                             {"stderr", "/proc/self/fd/2"},
                                                                             {"ptmx", "pts/ptmx"}}};
  for (const auto& [name, target] : links) {
    if (symlinkat(target, dev.get(), name) != 0) return false;
  }
  return mkdirat(dev.get(), "pts", 0755) == 0 && mkdirat(dev.get(), "shm", 0755) == 0 &&
         mount_new(dev, "pts", "devpts", MS_NOSUID | MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620") &&
         mount_new(dev, "shm", "tmpfs", inert, "mode=1777,size=64m");
}

}  // namespace berth::shim
