#include "shim/program/confinement.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace berth::shim {
namespace {

constexpr int max_capabilities = 64;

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

int namespaces_of(const Sandbox& sandbox) {
  return CLONE_NEWNS | (sandbox.own_ipc != 0 ? CLONE_NEWIPC : 0) |
         (sandbox.hostname.empty() ? 0 : CLONE_NEWUTS);
}

bool become_user(const Spec& spec) {
  if (spec.uid < 0) return true;
  const std::vector<gid_t> groups(spec.groups.begin(), spec.groups.end());
  return setgroups(groups.size(), groups.data()) == 0 && setgid(static_cast<gid_t>(spec.gid)) == 0 &&
         setuid(static_cast<uid_t>(spec.uid)) == 0;
}

bool has_bit(int64_t mask, int bit) {
  return ((static_cast<uint64_t>(mask) >> bit) & 1U) != 0;
}

bool bound_capabilities(int64_t bound) {
  for (int number = 0; number < max_capabilities; ++number) {
    if (has_bit(bound, number) || prctl(PR_CAPBSET_READ, number) <= 0) continue;
    if (prctl(PR_CAPBSET_DROP, number) != 0) return false;
  }
  return prctl(PR_SET_KEEPCAPS, 1) == 0;
}

// As far as the agent has them itself. They are made ambient, to last through exec.
bool keep_capabilities(int64_t wanted) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, 2> halves{};
  if (syscall(SYS_capget, &header, halves.data()) != 0) return false;
  const uint64_t kept =
      static_cast<uint64_t>(wanted) & (halves[0].permitted | (uint64_t{halves[1].permitted} << 32));
  const auto low = static_cast<uint32_t>(kept);
  const auto high = static_cast<uint32_t>(kept >> 32);
  halves = {{{low, low, low}, {high, high, high}}};
  if (syscall(SYS_capset, &header, halves.data()) != 0) return false;
  for (int number = 0; number < max_capabilities; ++number) {
    if (!has_bit(static_cast<int64_t>(kept), number)) continue;
    if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) != 0) return false;
  }
  return true;
}

// The root is a mount that is attached nowhere, so ".." leads nowhere either.
bool enter_empty_root() {
  const Descriptor setup(fsopen("tmpfs", FSOPEN_CLOEXEC));
  if (!setup || fsconfig(setup.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return false;
  const Descriptor root(fsmount(setup.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY));
  return root && fchdir(root.get()) == 0 && chroot(".") == 0;
}

// The task can read its entries in /proc, and with sys_ptrace follow or control it. So it keeps nothing of
// the host, and tells the shim how that went before the task starts.
[[noreturn]] void be_init(const Descriptor& to_shim) {
  prctl(PR_SET_DUMPABLE, 0);
  dup2(to_shim.get(), STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  (void)std::signal(SIGCHLD, SIG_IGN);
  const bool is_bare =
      enter_empty_root() && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && keep_capabilities(0);
  int problem = is_bare ? 0 : errno;
  (void)!write(STDIN_FILENO, &problem, sizeof problem);
  while (read(STDIN_FILENO, &problem, 1) < 0 && errno == EINTR) {
  }
  _exit(0);
}

bool filter_syscalls(const std::vector<int64_t>& instructions) {
  static_assert(sizeof(sock_filter) == sizeof(int64_t));
  sock_fprog program{.len = static_cast<unsigned short>(instructions.size()),
                     .filter = reinterpret_cast<sock_filter*>(const_cast<int64_t*>(instructions.data()))};
  // Without SPEC_ALLOW, kernels before 5.16 slow every filtered process with Spectre mitigations.
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) == 0;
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

std::vector<char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (const std::string& text : texts) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

// Empty if it is nowhere.
std::string locate(const std::string& program, const std::vector<std::string>& directories) {
  if (program.find('/') != std::string::npos) return program;
  for (const std::string& directory : directories) {
    std::string path = directory;
    path.append("/").append(program);
    struct stat status{};
    if (stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111) != 0)
      return path;
  }
  return "";
}

}  // namespace

Descriptor start_pid_namespace() {
  std::array<int, 2> ends{};
  if (unshare(CLONE_NEWPID) != 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return {};
  Descriptor to_shim(ends[0]);
  Descriptor to_init(ends[1]);
  const pid_t init = fork();
  if (init == 0) be_init(to_shim);
  if (init < 0) return {};

  to_shim = {};
  int problem = ESRCH;
  (void)!read(to_init.get(), &problem, sizeof problem);
  errno = problem;
  return problem == 0 ? std::move(to_init) : Descriptor();
}

Failure share_fate(const Spec& spec) {
  // Going below the agent's own score takes a privilege, which the default must not depend on.
  const bool scored = write_setting("/proc/self/oom_score_adj", std::to_string(spec.oom_score_adj));
  if (!scored && spec.oom_score_adj != 0) return {step::oom_score};
  if (!pin_to(spec.cores)) return {step::cores};
  if (!join_network(spec.network_namespace)) return {step::network};
  return {};
}

bool make_namespaces(const Sandbox& sandbox) {
  if (unshare(namespaces_of(sandbox)) != 0) return false;
  return sandbox.hostname.empty() || sethostname(sandbox.hostname.data(), sandbox.hostname.size()) == 0;
}

bool enter_namespaces(const Sandbox& sandbox, const Descriptor& task_process) {
  prctl(PR_SET_DUMPABLE, 0);  // Until exec it holds the shim's descriptors, in sight of the task.
  return setns(task_process.get(), namespaces_of(sandbox)) == 0;
}

Failure give_up_privileges(const Spec& spec) {
  const Sandbox& sandbox = spec.sandbox;
  const bool is_confined = !sandbox.root.empty();
  if (is_confined && !bound_capabilities(sandbox.capability_bound)) return {step::capabilities};
  if (!become_user(spec)) return {step::user};
  if (is_confined && !keep_capabilities(sandbox.capabilities)) return {step::capabilities};
  if (is_confined && !filter_syscalls(sandbox.syscall_filter)) return {step::syscall_filter};
  return {};
}

Failure run_program(const Spec& spec, const std::string& program, const std::vector<std::string>& args) {
  if (chdir(spec.work_dir.c_str()) != 0) return {step::work_dir};
  const std::string path = locate(program, spec.search_path);
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return {step::find};
  reset_signals();
  limit_open_files(spec.max_open_files);
  execve(path.c_str(), pointers_to(args).data(), pointers_to(spec.env).data());
  return {step::exec};
}

}  // namespace berth::shim
