#include "shim/program/spawn.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <string_view>

#include <fcntl.h>
#include <grp.h>
#include <linux/sched.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/fields.hpp"
#include "shim/processes.hpp"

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

// The C library's own calls refuse to touch the two signals that it reserves, and those too may be ignored.
void reset_signals() {
  constexpr size_t kernel_mask_bytes = 8;
  const std::array<uint64_t, 4> default_action{};
  for (int number = 1; number < NSIG; ++number) {
    syscall(SYS_rt_sigaction, number, default_action.data(), nullptr, kernel_mask_bytes);
  }
  const uint64_t none = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, nullptr, kernel_mask_bytes);
}

void limit_open_files(int64_t soft_limit) {
  rlimit limit{};
  if (soft_limit <= 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = std::min(static_cast<rlim_t>(soft_limit), limit.rlim_max);
  setrlimit(RLIMIT_NOFILE, &limit);
}

bool pin_to(const std::vector<int64_t>& cores) {
  if (cores.empty()) return true;
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (const int64_t core : cores) {
    CPU_SET(core, &allowed);
  }
  return sched_setaffinity(0, sizeof allowed, &allowed) == 0;
}

bool join_network(const std::string& path) {
  if (path.empty()) return true;
  const Descriptor network(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return network && setns(network.get(), CLONE_NEWNET) == 0;
}

bool become_user(const Spec& spec) {
  if (spec.uid < 0) return true;
  std::vector<gid_t> groups;
  groups.reserve(spec.groups.size());
  for (const int64_t group : spec.groups) {
    groups.push_back(static_cast<gid_t>(group));
  }
  const auto uid = static_cast<uid_t>(spec.uid);
  // So that the task can open /dev/stdout.
  if (spec.max_log_files > 0) {
    (void)!fchown(STDOUT_FILENO, uid, static_cast<gid_t>(-1));
    (void)!fchown(STDERR_FILENO, uid, static_cast<gid_t>(-1));
  }
  return setgroups(groups.size(), groups.data()) == 0 && setgid(static_cast<gid_t>(spec.gid)) == 0 &&
         setuid(uid) == 0;
}

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

RunRecord identify(pid_t pid, RunRecord record) {
  record.pid = pid;
  record.start_ticks = find_process(pid).value_or(Process{}).start_ticks;
  return record;
}

// Runs in the child, and returns only on failure: the step, with errno set. The shim's other
// descriptors all close on exec.
std::string_view become_task(const Spec& spec, const TaskFiles& files, const RunRecord& record) {
  setsid();
  if (!write_record(files.record, identify(getpid(), record))) return step::record;
  dup2(files.output.get(), STDOUT_FILENO);
  dup2(files.errors.get(), STDERR_FILENO);
  // Going below the agent's own score takes a privilege, which the default must not depend on.
  const bool scored = write_setting("/proc/self/oom_score_adj", std::to_string(spec.oom_score_adj));
  if (!scored && spec.oom_score_adj != 0) return step::oom_score;
  if (!pin_to(spec.cores)) return step::cores;
  if (!join_network(spec.network_namespace)) return step::network;
  if (!become_user(spec)) return step::user;
  if (chdir(spec.work_dir.c_str()) != 0) return step::work_dir;
  reset_signals();
  limit_open_files(spec.max_open_files);
  execve(spec.program.c_str(), pointers_to(spec.args).data(), pointers_to(spec.env).data());
  return step::exec;
}

RunRecord failed(RunRecord record, std::string_view at, int error_number) {
  record.started_at = 0;
  record.failed_step = at;
  record.error_number = error_number;
  return record;
}

}  // namespace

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
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return failed(record, step::fork, errno);
  const Descriptor from_child(ends[0]);
  Descriptor to_shim(ends[1]);

  bool joined = false;
  const pid_t child = fork_into(spec.task_unified_cgroup, spec.task_legacy_cgroups, joined);
  if (child < 0) return failed(record, step::fork, errno);
  if (child == 0) {
    const std::string_view at = joined ? become_task(spec, files, record) : step::cgroup;
    const int reason = errno;
    write_all(to_shim, encode(failed(record, at, reason)));
    _exit(1);
  }

  to_shim = {};
  const std::string complaint = read_all(from_child);
  return identify(child, complaint.empty() ? record : decode<RunRecord>(complaint));
}

}  // namespace berth::shim
