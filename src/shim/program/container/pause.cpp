#include "shim/program/container/pause.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string>

#include <fcntl.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/container.hpp"
#include "shim/descriptor.hpp"

namespace berth::shim {
namespace {

int complain(const std::string& what) {
  write_all(Descriptor(STDERR_FILENO), "cannot " + what + ": " + std::strerror(errno) + "\n");
  return 1;
}

bool enter_network() {
  const Descriptor network(open(std::string(pause_namespace_path).c_str(), O_RDONLY | O_CLOEXEC));
  return network && setns(network.get(), CLONE_NEWNET) == 0;
}

// With no_new_privs, not even root regains any by running a program.
bool drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(SYS_capset, &header, none.data()) == 0;
}

}  // namespace

int run_pause(char** program) {
  if (!enter_network()) return complain("enter the allocation's network namespace");
  if (!drop_capabilities()) return complain("drop capabilities");
  (void)!write(STDOUT_FILENO, pause_ready_line.data(), pause_ready_line.size());
  if (program[0] != nullptr) {
    execvp(program[0], program);
    return complain("run " + std::string(program[0]));
  }
  // Process 1 gets only the signals that it handles.
  for (const int number : {SIGTERM, SIGINT}) {
    (void)std::signal(number, [](int) { _exit(0); });
  }
  while (true) {
    pause();
  }
}

}  // namespace berth::shim
