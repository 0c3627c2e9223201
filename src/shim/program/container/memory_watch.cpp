#include "shim/program/container/memory_watch.hpp"

#include <string_view>

#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/fields.hpp"
#include "shim/program/oom_counter.hpp"

namespace berth::shim {
namespace {

// From the text of /proc/PID/cgroup.
std::string counter_path(std::string_view cgroups) {
  std::string unified;
  while (!cgroups.empty()) {
    std::string_view line = take_until(cgroups, '\n');
    take_until(line, ':');
    const std::string_view controllers = take_until(line, ':');
    if (controllers == "memory") return "/sys/fs/cgroup/memory" + std::string(line) + "/memory.oom_control";
    if (controllers.empty()) unified = "/sys/fs/cgroup" + std::string(line) + "/memory.events";
  }
  return unified;
}

}  // namespace

void MemoryWatch::watch(const Process& process) {
  process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, process.pid, 0)));
  counter_path_ = counter_path(read_file("/proc/" + std::to_string(process.pid) + "/cgroup"));
}

void MemoryWatch::advance() {
  pollfd death{.fd = fd(), .events = POLLIN, .revents = 0};
  if (!process_ || poll(&death, 1, 0) <= 0) return;
  process_ = {};
  if (counts_oom_kills(counter_path_)) saw_kill_ = true;
}

}  // namespace berth::shim
