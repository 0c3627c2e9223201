#include "shim/program/root.hpp"

#include <array>
#include <cerrno>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/descriptor.hpp"
#include "shim/program/kernel_files.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {
namespace {

// A bind whose source has been cloned, and is not attached anywhere yet.
struct Tree {
  Bind bind;
  Descriptor mount;
  bool is_directory = false;
};

// The task can put links in its root, so no path is followed out of it.
Descriptor open_in(const Descriptor& root, const std::string& path, int flags) {
  open_how how{.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
               .mode = 0,
               .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  while (true) {
    // EAGAIN: something on the machine was renamed or mounted while ".." was resolved.
    const long fd = syscall(SYS_openat2, root.get(), path.empty() ? "/" : path.c_str(), &how, sizeof how);
    if (fd >= 0 || errno != EAGAIN) return Descriptor(static_cast<int>(fd));
  }
}

// A file is mounted on a link itself, as /etc/resolv.conf often is one that leads nowhere in the sandbox.
Descriptor mount_point(const Descriptor& root, const std::string& path, bool is_directory) {
  const int flags = O_PATH | (is_directory ? O_DIRECTORY : O_NOFOLLOW);
  Descriptor point = open_in(root, path, flags);
  if (point || errno != ENOENT) return point;

  const size_t slash = path.rfind('/');
  const Descriptor parent = mount_point(root, path.substr(0, slash), true);
  const char* const name = path.c_str() + slash + 1;
  if (!parent) return {};
  if ((is_directory ? mkdirat(parent.get(), name, 0755) : mknodat(parent.get(), name, S_IFREG | 0644, 0)) !=
      0) {
    return {};
  }
  return open_in(root, path, flags);
}

bool restrict_tree(const Descriptor& tree, int64_t flags, bool is_device) {
  mount_attr wanted{.attr_set = MOUNT_ATTR_NOSUID, .attr_clr = 0, .propagation = MS_PRIVATE, .userns_fd = 0};
  if (!is_device) wanted.attr_set |= MOUNT_ATTR_NODEV;
  if ((flags & Bind::read_only) != 0) wanted.attr_set |= MOUNT_ATTR_RDONLY;
  if ((flags & Bind::follows_host) != 0) wanted.propagation = MS_SLAVE;
  if ((flags & Bind::shared) != 0) wanted.propagation = MS_SHARED;
  return mount_setattr(tree.get(), "", AT_EMPTY_PATH | AT_RECURSIVE, &wanted, sizeof wanted) == 0;
}

Tree clone_tree(const Bind& bind) {
  Descriptor mount(
      open_tree(AT_FDCWD, bind.source.c_str(), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE));
  struct stat status{};
  if (!mount || fstat(mount.get(), &status) != 0) return {};
  if (!restrict_tree(mount, bind.flags, S_ISBLK(status.st_mode) || S_ISCHR(status.st_mode))) return {};
  return {bind, std::move(mount), S_ISDIR(status.st_mode)};
}

bool attach(const Descriptor& tree, const Descriptor& point) {
  return point &&
         move_mount(tree.get(), "", point.get(), "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

// A lent directory cannot be written, so a mount point that it lacks is made beneath it, to show through.
bool needs_point_in_root(const std::vector<Tree>& trees, size_t index) {
  const std::string& target = trees[index].bind.target;
  for (size_t i = index; i-- > 0;) {
    const Bind& outer = trees[i].bind;
    if (!target.starts_with(outer.target + "/")) continue;
    const std::string on_host = outer.source + target.substr(outer.target.size());
    struct stat status{};
    return (outer.flags & Bind::lent) != 0 && lstat(on_host.c_str(), &status) != 0;
  }
  return false;
}

bool show_over(const Descriptor& own_files, const Bind& lent) {
  const Descriptor host_files = open_directory(lent.source);
  const std::string layers = "lowerdir=" + path_of(own_files) + ":" + path_of(host_files);
  return mount("overlay", path_of(own_files).c_str(), "overlay", MS_RDONLY | MS_NOSUID | MS_NODEV,
               layers.c_str()) == 0;
}

bool mount_in(const Descriptor& root, const Tree& tree) {
  const Descriptor point = mount_point(root, tree.bind.target, tree.is_directory);
  if (point && tree.is_directory && (tree.bind.flags & Bind::lent) != 0) {
    const Descriptor own_files = open_directory(path_of(point));
    if (!list_directory(own_files).empty()) return show_over(own_files, tree.bind);
  }
  return attach(tree.mount, point);
}

Failure mount_kernel_files(const Descriptor& root) {
  using Mounter = bool (*)(const Descriptor&);
  static constexpr std::array<std::pair<const char*, Mounter>, 3> mounters{
      {{"proc", mount_proc}, {"sys", mount_sys}, {"dev", mount_dev}}};
  for (const auto& [name, mounter] : mounters) {
    mkdirat(root.get(), name, 0755);
    if (!open_subdirectory(root, name) || !mounter(root)) return {step::mount, std::string("/") + name};
  }
  return {};
}

// Letting go of the old root matters: a copy of another task's volume would keep it busy.
bool switch_to(const Descriptor& root, bool may_pivot) {
  if (fchdir(root.get()) != 0) return false;
  if (may_pivot) return syscall(SYS_pivot_root, ".", ".") == 0 && umount2(".", MNT_DETACH) == 0;
  return mount(".", "/", nullptr, MS_MOVE, nullptr) == 0 && chroot(".") == 0;
}

Failure mount_all(const Descriptor& root, const std::vector<Tree>& trees) {
  for (size_t i = 0; i < trees.size(); ++i) {
    if (needs_point_in_root(trees, i) && !mount_point(root, trees[i].bind.target, trees[i].is_directory)) {
      return {step::mount, trees[i].bind.target};
    }
  }
  if (Failure failure = mount_kernel_files(root)) return failure;
  for (const Tree& tree : trees) {
    if (!mount_in(root, tree)) return {step::mount, tree.bind.target};
  }
  return {};
}

}  // namespace

Failure build_root(const Sandbox& sandbox) {
  // These are cloned first, while they still have the host's mounts as peers.
  std::vector<Tree> trees;
  for (const Bind& bind : sandbox.binds()) {
    Tree tree = clone_tree(bind);
    if (tree.mount) {
      trees.push_back(std::move(tree));
    } else if (errno != ENOENT || (bind.flags & Bind::lent) == 0) {
      return {step::mount, bind.target};
    }
  }
  if (mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) != 0) return {step::root};
  const Tree root = clone_tree({.source = sandbox.root});
  if (!root.mount || !attach(root.mount, open_directory(sandbox.root))) return {step::root};

  const mode_t inherited_mask = umask(0);
  if (Failure failure = mount_all(root.mount, trees)) return failure;
  umask(inherited_mask);
  return switch_to(root.mount, sandbox.no_pivot_root == 0) ? Failure() : Failure{step::root};
}

}  // namespace berth::shim
