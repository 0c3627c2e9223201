#include "shim/program/spawn.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

#include <fcntl.h>
#include <linux/sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/fields.hpp"
#include "shim/processes.hpp"
#include "shim/program/confinement.hpp"
#include "shim/program/root.hpp"

namespace berth::shim {
namespace {

// Moving a process between cgroups waits for an RCU grace period, some tens of milliseconds. Being
// born in one does not, and in version 1 neither does a thread that moves itself.
pid_t clone_into(const std::string& unified) {
  const Descriptor cgroup = open_directory(unified);
  if (!cgroup) return -1;
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<uint64_t>(cgroup.get());
  return static_cast<pid_t>(syscall(SYS_clone3, &arguments, sizeof arguments));
}

RunRecord identify(pid_t pid, RunRecord record) {
  record.pid = pid;
  record.start_ticks = find_process(pid).value_or(Process{}).start_ticks;
  return record;
}

// As the shim knows it. In a PID namespace getpid() gives another number.
pid_t own_pid() {
  std::array<char, 16> name{};
  const ssize_t size = readlink("/proc/self", name.data(), name.size() - 1);
  return static_cast<pid_t>(to_number(size > 0 ? name.data() : "").value_or(getpid()));
}

// Runs in the child, and returns only on failure, with errno set. The shim's other descriptors all
// close on exec.
Failure become_task(const Spec& spec, const TaskFiles& files, const RunRecord& record) {
  setsid();
  if (!write_record(files.record, identify(own_pid(), record))) return {step::record};
  dup2(files.output.get(), STDOUT_FILENO);
  dup2(files.errors.get(), STDERR_FILENO);
  // So that the task can open /dev/stdout.
  if (spec.uid >= 0 && spec.max_log_files > 0) {
    (void)!fchown(STDOUT_FILENO, static_cast<uid_t>(spec.uid), static_cast<gid_t>(-1));
    (void)!fchown(STDERR_FILENO, static_cast<uid_t>(spec.uid), static_cast<gid_t>(-1));
  }
  if (const Failure failure = share_fate(spec)) return failure;
  if (!spec.sandbox.root.empty()) {
    if (!make_namespaces(spec.sandbox)) return {step::namespaces};
    if (Failure failure = build_root(spec.sandbox)) return failure;
  }
  if (const Failure failure = give_up_privileges(spec)) return failure;
  return run_program(spec, spec.program, spec.args);
}

RunRecord failed(RunRecord record, const Failure& failure, int error_number) {
  constexpr size_t max_path_bytes = 160;  // What the record has room for.
  record.started_at = 0;
  record.failed_step = failure.step;
  record.failed_path = failure.path.substr(0, std::min(failure.path.find('\n'), max_path_bytes));
  record.error_number = error_number;
  return record;
}

}  // namespace

Descriptor open_log_directory(const std::string& alloc_root) {
  Descriptor directory = open_directory(alloc_root);
  for (const char* name : {"alloc", "logs"}) {
    if (directory) directory = open_subdirectory(directory, name);
  }
  return directory;
}

int64_t wall_clock_nanos() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t{now.tv_sec} * 1'000'000'000) + now.tv_nsec;
}

pid_t fork_into(const std::string& unified, const std::vector<std::string>& legacy, bool& joined) {
  joined = true;
  pid_t child = unified.empty() ? -1 : clone_into(unified);
  if (child < 0) {
    child = fork();
    if (child == 0 && !unified.empty()) joined = write_setting(unified + "/cgroup.procs", "0");
  }
  if (child != 0) return child;
  for (const std::string& cgroup : legacy) {
    if (!write_setting(cgroup + "/tasks", "0")) joined = false;
  }
  return 0;
}

RunRecord spawn_task(const Spec& spec, const TaskFiles& files) {
  const RunRecord record{.boot_id = spec.boot_id, .started_at = wall_clock_nanos()};
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failed(record, {step::fork}, errno);
  const Descriptor from_child(ends[0]);
  Descriptor to_shim(ends[1]);

  bool joined = false;
  const pid_t child = fork_into(spec.task_unified_cgroup, spec.task_legacy_cgroups, joined);
  if (child < 0) return failed(record, {step::fork}, errno);
  if (child == 0) {
    const Failure failure = joined ? become_task(spec, files, record) : Failure{step::cgroup};
    const int reason = errno;
    write_all(to_shim, encode(failed(record, failure, reason)));
    _exit(1);
  }

  to_shim = {};
  const std::string complaint = read_all(from_child);
  return identify(child, complaint.empty() ? record : decode<RunRecord>(complaint));
}

}  // namespace berth::shim
