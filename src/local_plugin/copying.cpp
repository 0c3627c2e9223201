#include "local_plugin/copying.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <optional>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "local_plugin/loop_device.hpp"
#include "local_plugin/mounts.hpp"
#include "runtime/descriptor.hpp"
#include "runtime/lifetime.hpp"

namespace berth::local_plugin {
namespace {

constexpr off_t piece_bytes = off_t{32} << 20;

// A directory of the disk's file system. Invalid if nothing can write to the disk.
Result<Descriptor> open_if_writable(const Disk& disk) {
  const Result<std::optional<LoopDevice>> device = LoopDevice::find(disk);
  if (!device) return device.error();
  if (!*device || (*device)->use() == LoopDevice::Use::read_only_block) return Descriptor();
  const Result<std::vector<std::string>> points = (*device)->mount_points();
  if (!points) return points.error();
  for (const std::string& point : *points) {
    if (Descriptor root = open_on((*device)->number(), point)) return root;
  }
  return make_error(ErrorKind::conflict,
                    "it is in use as a block device or by a mount out of the agent's sight, so a copy could "
                    "be torn; stop its job first");
}

// In a child of a process with threads, so it makes only system calls.
[[noreturn]] void thaw_if_orphaned(int root, int line) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  const auto low = static_cast<unsigned>(std::min(root, line));
  const auto high = static_cast<unsigned>(std::max(root, line));
  if (low > 0) close_range(0, low - 1, 0);
  close_range(low + 1, high - 1, 0);
  close_range(high + 1, ~0U, 0);
  char word = 0;
  if (read(line, &word, 1) != 1) ioctl(root, FITHAW, 0);
  _exit(0);
}

// A freeze outlasts the process that made it, and would hang the tasks. So a child waits to undo it.
Result<Subscription> guard_freeze(const Descriptor& root) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return failure("cannot prepare to freeze it: {}", errno_text());
  }
  Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const pid_t child = fork();
  if (child == 0) thaw_if_orphaned(root.get(), theirs.get());
  if (child < 0) return failure("cannot prepare to freeze it: {}", errno_text());
  return Subscription([child, line = ours.release()] {
    send(line, ".", 1, MSG_NOSIGNAL);
    close(line);
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
  });
}

// A file system that can share blocks between files does so, and copies nothing.
Status copy_data(const Disk& disk, const std::string& target, const std::atomic<bool>& is_stopping) {
  const auto problem = [] { return failure("cannot copy the image: {}", errno_text()); };
  const Descriptor from(open(disk.image.c_str(), O_RDONLY | O_CLOEXEC));
  if (!from) return problem();
  const Descriptor to(open(target.c_str(), O_WRONLY | O_CLOEXEC));
  if (!to) return problem();
  off_t at = 0;
  while (!is_stopping) {
    at = lseek(from.get(), at, SEEK_DATA);
    if (at < 0) return errno == ENXIO ? Status() : problem();
    const off_t end = lseek(from.get(), at, SEEK_HOLE);
    if (end < 0) return problem();
    off_t out = at;
    const auto length = static_cast<size_t>(std::min(end - at, piece_bytes));
    if (copy_file_range(from.get(), &at, to.get(), &out, length, 0) <= 0) return problem();
  }
  return make_error(ErrorKind::unavailable, "the agent is stopping");
}

}  // namespace

Status copy_disk(const Disk& disk, const std::string& target, const std::atomic<bool>& is_stopping) {
  const Result<Descriptor> root = open_if_writable(disk);
  if (!root) return root.error();
  if (!*root) return copy_data(disk, target, is_stopping);

  const Result<Subscription> guard = guard_freeze(*root);
  if (!guard) return guard.error();
  if (ioctl(root->get(), FIFREEZE, 0) != 0) return failure("cannot freeze it: {}", errno_text());
  Status copied = copy_data(disk, target, is_stopping);
  // If somebody else has thawed it, it may have changed under the copy.
  if (ioctl(root->get(), FITHAW, 0) != 0) return failure("cannot thaw it: {}", errno_text());
  return copied;
}

void thaw(const Disk& disk) {
  if (const Result<Descriptor> root = open_if_writable(disk); root && *root) ioctl(root->get(), FITHAW, 0);
}

}  // namespace berth::local_plugin
