#include "drivers/syscall_filter.hpp"

#include <array>
#include <cerrno>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <linux/capability.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.hpp"
#include "drivers/os_error.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {
namespace {

struct Denial {
  std::string_view syscalls;
  int unless_held;
  int error = EPERM;
};

// Most of these need the capability anyway. The others are parts of the kernel that no namespace divides,
// or that have often been the way out of a container.
constexpr auto denials = std::to_array<Denial>({
    {"mount umount umount2 pivot_root move_mount open_tree fsopen fsconfig fsmount fspick mount_setattr",
     CAP_SYS_ADMIN},
    {"unshare setns swapon swapoff quotactl add_key keyctl request_key", CAP_SYS_ADMIN},
    // Programs fall back from these if they seem to be missing. A filter cannot see the flags of clone3.
    {"clone3 io_uring_setup io_uring_enter io_uring_register", CAP_SYS_ADMIN, ENOSYS},
    {"init_module finit_module delete_module", CAP_SYS_MODULE},
    {"kexec_load kexec_file_load reboot", CAP_SYS_BOOT},
    {"ioperm iopl", CAP_SYS_RAWIO},
    {"open_by_handle_at", CAP_DAC_READ_SEARCH},
    {"userfaultfd", CAP_SYS_PTRACE},
    {"syslog", CAP_SYSLOG},
    {"bpf", CAP_BPF},
    {"perf_event_open", CAP_PERFMON},
});

bool holds(Capabilities held, int capability) {
  return ((held >> capability) & 1U) != 0;
}

// So that programs built for the machine's 32-bit twin still run, under the same rules.
void add_twin_architecture(scmp_filter_ctx filter) {
  if (seccomp_arch_native() == SCMP_ARCH_X86_64) seccomp_arch_add(filter, SCMP_ARCH_X86);
  if (seccomp_arch_native() == SCMP_ARCH_AARCH64) seccomp_arch_add(filter, SCMP_ARCH_ARM);
}

// Returns a negative errno, or zero.
int add_rules(scmp_filter_ctx filter, Capabilities held) {
  if (holds(held, CAP_SYS_ADMIN)) return 0;
  for (const Denial& denial : denials) {
    if (holds(held, denial.unless_held)) continue;
    for (const std::string_view name : split(denial.syscalls, ' ')) {
      const int number = seccomp_syscall_resolve_name(std::string(name).c_str());
      if (const int problem = seccomp_rule_add(filter, SCMP_ACT_ERRNO(denial.error), number, 0))
        return problem;
    }
  }
  // In a user namespace of its own, a task would have every capability.
  const scmp_arg_cmp new_user{
      .arg = 0, .op = SCMP_CMP_MASKED_EQ, .datum_a = CLONE_NEWUSER, .datum_b = CLONE_NEWUSER};
  return seccomp_rule_add_array(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, &new_user);
}

Result<std::vector<int64_t>> compile(Capabilities held) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  const shim::Descriptor file(memfd_create("berth-seccomp", MFD_CLOEXEC));
  if (!filter || !file) return os_error("make a seccomp filter", errno);
  add_twin_architecture(filter.get());
  int problem = add_rules(filter.get(), held);
  if (problem == 0) problem = seccomp_export_bpf(filter.get(), file.get());
  if (problem != 0) return os_error("make a seccomp filter", -problem);

  lseek(file.get(), 0, SEEK_SET);
  const std::string bytes = shim::read_all(file);
  std::vector<int64_t> instructions(bytes.size() / sizeof(int64_t));
  std::memcpy(instructions.data(), bytes.data(), instructions.size() * sizeof(int64_t));
  return instructions;
}

}  // namespace

Result<std::vector<int64_t>> syscall_filter(Capabilities held) {
  static std::mutex mutex;
  static std::map<Capabilities, std::vector<int64_t>> compiled;
  const std::scoped_lock lock(mutex);
  if (const auto known = compiled.find(held); known != compiled.end()) return known->second;
  Result<std::vector<int64_t>> program = compile(held);
  if (program) compiled[held] = *program;
  return program;
}

}  // namespace berth::drivers
