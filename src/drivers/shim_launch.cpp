#include "drivers/shim_launch.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.hpp"
#include "drivers/os_error.hpp"
#include "drivers/strays.hpp"
#include "shim/fields.hpp"

namespace berth::drivers {
namespace {

using shim::Descriptor;

Status assign_cgroups(const Cgroups& cgroups, const std::string& run_id, const Limits& limits,
                      shim::Spec& spec) {
  CgroupPlace for_shim = cgroups.place_for_shims();
  spec.shim_unified_cgroup = std::move(for_shim.unified);
  spec.shim_legacy_cgroups = std::move(for_shim.legacy);
  if (!spec.container_id.empty()) return {};  // Its engine makes its cgroups.
  if (!spec.task_unified_cgroup.empty() || !spec.task_legacy_cgroups.empty()) return {};

  Result<CgroupPlace> for_task = cgroups.create(run_id, limits);
  if (!for_task) return for_task.error();
  if (!for_task->unified.empty()) spec.kill_switch = for_task->unified + "/cgroup.kill";
  spec.task_unified_cgroup = std::move(for_task->unified);
  spec.task_legacy_cgroups = std::move(for_task->legacy);
  spec.oom_counter = std::move(for_task->oom_counter);
  return {};
}

Result<Descriptor> in_memory(const shim::Spec& spec) {
  const std::string text = shim::encode(spec);
  Descriptor file(memfd_create("berth-shim-spec", MFD_CLOEXEC));
  if (!file || shim::write_all(file, text) != text.size() || lseek(file.get(), 0, SEEK_SET) != 0) {
    return os_error("hand the task to its shim", errno);
  }
  return file;
}

// A copy whose number is none of those that the shim is given.
Descriptor out_of_the_way(const Descriptor& file) {
  return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, shim::listener_fd + 1));
}

// `label` only shows in process listings.
Status spawn(std::string program, std::string label, const Descriptor& spec, const Descriptor& listener) {
  const Descriptor spec_copy = out_of_the_way(spec);
  const Descriptor listener_copy = out_of_the_way(listener);
  if (!spec_copy || !listener_copy) return os_error("start", program);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, spec_copy.get(), shim::spec_fd);
  posix_spawn_file_actions_adddup2(&actions, listener_copy.get(), shim::listener_fd);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  pid_t child = 0;
  const std::array<char*, 3> arguments{program.data(), label.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  const int problem =
      posix_spawn(&child, program.c_str(), &actions, &attributes, arguments.data(), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) return os_error("start " + quote(program), problem);

  // It forks and exits at once. How that went shows on the socket.
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return {};
}

}  // namespace

Result<Descriptor> launch_shim(const RunFiles& files, const std::string& run_id, shim::Spec spec,
                               const Limits& limits) {
  // The socket comes first: it is the trace by which all the rest is found again after a crash.
  const Result<Descriptor> listener = files.listen(run_id);
  if (!listener) return listener.error();
  Result<Descriptor> connection = files.connect(run_id);
  if (!connection) return connection;
  if (!*connection) return failure("the socket of run {} was removed", run_id);

  spec.record_path = files.record_path(run_id);
  spec.boot_id = files.host().boot_id;
  spec.max_open_files = files.host().max_open_files;
  spec.env.push_back(run_marker(run_id));
  if (const Status assigned = assign_cgroups(*files.host().cgroups, run_id, limits, spec); !assigned) {
    return assigned.error();
  }
  const Result<Descriptor> spec_file = in_memory(spec);
  if (!spec_file) return spec_file.error();

  const std::string alloc_id = spec.alloc_root.substr(spec.alloc_root.rfind('/') + 1);
  const std::string label = fmt::format("{}/{}", short_id(alloc_id), spec.task);
  if (const Status spawned = spawn(files.host().shim_path, label, *spec_file, *listener); !spawned) {
    return spawned.error();
  }
  return connection;
}

}  // namespace berth::drivers
