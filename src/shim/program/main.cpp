#include <csignal>

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shim/container.hpp"
#include "shim/descriptor.hpp"
#include "shim/fields.hpp"
#include "shim/program/backstop.hpp"
#include "shim/program/container/keeper.hpp"
#include "shim/program/container/pause.hpp"
#include "shim/program/spawn.hpp"
#include "shim/program/supervisor.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {
namespace {

bool was_started_by_agent() {
  int listening = 0;
  socklen_t size = sizeof listening;
  return getsockopt(listener_fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 && listening != 0;
}

// Only SIGKILL ends a shim. A hang-up or a shutdown's SIGTERM must not cost the task its exit status.
void block_signals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  (void)std::signal(SIGCHLD, SIG_DFL);
}

void drop_inherited_files() {
  closefrom(listener_fd + 1);
  fcntl(listener_fd, F_SETFD, FD_CLOEXEC);
  fcntl(listener_fd, F_SETFL, O_NONBLOCK);
  (void)!chdir("/");
}

int run() {
  if (!was_started_by_agent()) {
    write_all(Descriptor(STDERR_FILENO), "berth-shim looks after one task. Only a Berth agent starts it.\n");
    return 2;
  }
  block_signals();
  drop_inherited_files();
  const auto spec = decode<Spec>(read_all(Descriptor(spec_fd)));

  // The first process exits at once, so the agent has no child to reap later. A shim that cannot
  // leave the agent's cgroup still does its work.
  bool joined = false;
  const pid_t child = fork_into(spec.shim_unified_cgroup, spec.shim_legacy_cgroups, joined);
  if (child != 0) return child < 0 ? 1 : 0;
  setsid();
  Backstop backstop(spec);
  if (spec.container_id.empty()) {
    Supervisor(spec, Descriptor(listener_fd), backstop).run();
  } else {
    ContainerKeeper(spec, Descriptor(listener_fd), backstop).run();
  }
  backstop.see_out();
  return 0;
}

}  // namespace
}  // namespace berth::shim

int main(int count, char** arguments) {
  if (count > 1 && arguments[1] == berth::shim::pause_flag) return berth::shim::run_pause(arguments + 2);
  if (count > 1 && arguments[1] == berth::shim::keeps_leases_flag) return 0;
  return berth::shim::run();
}
