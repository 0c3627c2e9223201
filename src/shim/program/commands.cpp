#include "shim/program/commands.hpp"

#include <array>
#include <cerrno>
#include <utility>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/fields.hpp"
#include "shim/messages.hpp"
#include "shim/program/confinement.hpp"
#include "shim/program/spawn.hpp"

namespace berth::shim {
namespace {

constexpr std::array standard_streams{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};

// Each of these two sets up the caller's standard streams, and returns the far ends, or none on failure.
// They are made as the task's user and in its sandbox, so that the program can open them by name.

std::vector<Descriptor> use_terminal() {
  std::vector<Descriptor> far_ends;
  Descriptor master(open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC));
  const int locked = 0;
  if (!master || ioctl(master.get(), TIOCSPTLCK, &locked) != 0) return far_ends;
  const Descriptor terminal(ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_CLOEXEC));
  if (!terminal || ioctl(terminal.get(), TIOCSCTTY, 0) != 0) return far_ends;
  for (const int stream : standard_streams) {
    dup2(terminal.get(), stream);
  }
  far_ends.push_back(std::move(master));
  return far_ends;
}

std::vector<Descriptor> use_pipes() {
  std::vector<Descriptor> far_ends;
  for (const int stream : standard_streams) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return {};
    const size_t own = stream == STDIN_FILENO ? 0 : 1;
    dup2(Descriptor(ends[own]).get(), stream);
    far_ends.emplace_back(ends[1 - own]);
  }
  return far_ends;
}

// Runs in the child, and returns only on failure.
Failure become_command(const Spec& spec, const Descriptor& task, const ExecRequest& request,
                       const Descriptor& reports) {
  setsid();
  if (const Failure failure = share_fate(spec)) return failure;
  if (!spec.sandbox.root.empty() && !enter_namespaces(spec.sandbox, task)) return {step::namespaces};
  if (const Failure failure = give_up_privileges(spec)) return failure;
  const Message streams{encode(ExecReport()), request.terminal != 0 ? use_terminal() : use_pipes()};
  if (streams.files.empty() || !send_message(reports, streams)) return {step::streams};
  return run_program(spec, request.args.front(), request.args);
}

void report_failure(const Descriptor& reports, std::string_view at) {
  const int reason = errno;
  send_message(reports, {encode(ExecReport{.failed_step = std::string(at), .error_number = reason})});
}

}  // namespace

void Commands::start(const Spec& spec, pid_t task, const ExecRequest& request, Descriptor reports) {
  if (spec.refuses_commands != 0 || request.args.empty()) return report_failure(reports, step::refused);
  const Descriptor task_process(static_cast<int>(syscall(SYS_pidfd_open, task, 0)));
  bool joined = false;
  const pid_t child = fork_into(spec.task_unified_cgroup, spec.task_legacy_cgroups, joined);
  if (child < 0) return report_failure(reports, step::fork);
  if (child == 0) {
    report_failure(reports,
                   joined ? become_command(spec, task_process, request, reports).step : step::cgroup);
    _exit(1);
  }
  running_.push_back({child, std::move(reports)});
}

void Commands::note_exit(pid_t pid, int exit_code) {
  std::erase_if(running_, [&](const Running& command) {
    if (command.pid == pid) send_message(command.reports, {encode(ExecReport{.exit_code = exit_code})});
    return command.pid == pid;
  });
}

}  // namespace berth::shim
