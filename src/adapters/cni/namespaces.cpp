#include "cni/namespaces.hpp"

#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>
#include <utility>

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/magic.h>
#include <net/if.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "runtime/descriptor.hpp"

namespace berth::cni {
namespace {

Error cannot(std::string_view action, const std::string& path) {
  const std::string cause = errno_text();
  return failure("cannot {} {}: {}", action, quote(path), cause);
}

// The directory is a shared mount, so that an engine in another mount namespace sees what comes and goes.
// `ip netns` does the same under the same lock; were it the first, it would cover the namespaces made so far.
Status prepare_directory(const std::string& path) {
  if (::mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) return cannot("make", path);
  const Descriptor lock(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock || ::flock(lock.get(), LOCK_EX) != 0) return cannot("lock", path);
  const auto make_shared = [&] {
    return ::mount("", path.c_str(), "none", MS_SHARED | MS_REC, nullptr) == 0;
  };
  Status status;
  if (!make_shared()) {
    const bool is_bound =
        errno == EINVAL && ::mount(path.c_str(), path.c_str(), "none", MS_BIND | MS_REC, nullptr) == 0;
    if (!is_bound || !make_shared()) status = cannot("share the mounts in", path);
  }
  ::flock(lock.get(), LOCK_UN);  // A child that was forked meanwhile has a copy of the descriptor.
  return status;
}

bool raise_loopback() {
  const Descriptor socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  ifreq request{};
  std::string_view("lo").copy(request.ifr_name, IFNAMSIZ - 1);
  if (!socket || ::ioctl(socket.get(), SIOCGIFFLAGS, &request) != 0) return false;
  request.ifr_flags |= IFF_UP;
  return ::ioctl(socket.get(), SIOCSIFFLAGS, &request) == 0;
}

// As in a network that Docker makes. Images that run as a user count on listening on port 80.
void open_to_all_users() {
  for (const auto& [setting, value] : {std::pair{"/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"},
                                       std::pair{"/proc/sys/net/ipv4/ping_group_range", "0 2147483647"}}) {
    // Where /proc/sys is read-only, as in a container, the network is still of use to other tasks.
    std::ofstream(setting) << value;
  }
}

Status enter_and_mount(const std::string& path) {
  if (::unshare(CLONE_NEWNET) != 0) return cannot("make the network namespace", path);
  if (!raise_loopback()) return cannot("bring up the loopback interface of", path);
  open_to_all_users();
  if (::mount("/proc/thread-self/ns/net", path.c_str(), "none", MS_BIND, nullptr) != 0) {
    return cannot("mount the network namespace", path);
  }
  return {};
}

}  // namespace

bool can_make_namespaces() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  constexpr unsigned needed = CAP_TO_MASK(CAP_SYS_ADMIN) | CAP_TO_MASK(CAP_NET_ADMIN);
  return ::syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & needed) == needed;
}

bool is_namespace(const std::string& path) {
  struct statfs info{};
  return ::statfs(path.c_str(), &info) == 0 && info.f_type == NSFS_MAGIC;
}

Status make_namespace(const std::string& path) {
  if (Status ready = prepare_directory(std::filesystem::path(path).parent_path()); !ready) return ready;
  if (Status cleared = remove_namespace(path); !cleared) return cleared;
  if (!Descriptor(::open(path.c_str(), O_RDONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444))) {
    return cannot("make", path);
  }
  // On a thread that ends with it, so that none of the agent's can be left inside.
  Status status;
  try {
    std::thread([&] { status = enter_and_mount(path); }).join();
  } catch (const std::system_error& error) {
    return failure("cannot start a thread: {}", errno_text(error.code().value()));
  }
  return status;
}

Status remove_namespace(const std::string& path) {
  while (is_namespace(path)) {
    if (::umount2(path.c_str(), MNT_DETACH | UMOUNT_NOFOLLOW) != 0) return cannot("unmount", path);
  }
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return cannot("remove", path);
  return {};
}

}  // namespace berth::cni
