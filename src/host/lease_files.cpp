#include "host/lease_files.hpp"

#include <algorithm>
#include <array>
#include <cerrno>

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drivers/os_error.hpp"
#include "shim/lease_file.hpp"

namespace berth::host {
namespace {

class LeaseDirectory final : public client::LeaseFiles {
 public:
  LeaseDirectory(std::string directory, std::string boot_id)
      : directory_(std::move(directory)), boot_id_(std::move(boot_id)) {}

  Duration since_boot() const override { return Duration(shim::boot_clock_nanos()); }

  Status write(const std::string& name, const client::LeaseDeadline& deadline) override {
    mkdir(directory_.c_str(), 0700);
    const std::string path = path_of(name);
    const shim::Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    const shim::LeaseNote note{
        .boot_id = boot_id_,
        .epoch = static_cast<int64_t>(deadline.epoch),
        .ends_at = deadline.ends_at.count(),
        .freeze_at = deadline.freeze_at ? std::max<int64_t>(deadline.freeze_at->count(), 1) : 0};
    if (!shim::write_lease(file, note)) return drivers::os_error("write", path);
    return {};
  }

  std::optional<client::LeaseDeadline> read(const std::string& name) const override {
    const auto note = shim::read_lease(shim::Descriptor(open(path_of(name).c_str(), O_RDONLY | O_CLOEXEC)));
    if (!note || note->boot_id != boot_id_) return std::nullopt;
    client::LeaseDeadline deadline{static_cast<uint64_t>(note->epoch), Duration(note->ends_at)};
    if (note->freeze_at != 0) deadline.freeze_at = Duration(note->freeze_at);
    return deadline;
  }

  void remove(const std::string& name) override {
    unlink(path_of(name).c_str());
    take_freeze(name);
  }

  std::vector<std::string> names() const override {
    const shim::Descriptor directory = shim::open_directory(directory_);
    std::vector<std::string> all = directory ? shim::list_directory(directory) : std::vector<std::string>();
    std::erase_if(all, [](const std::string& name) { return name.ends_with(shim::freeze_mark_path("")); });
    return all;
  }

  std::string path_of(const std::string& name) const override { return directory_ + "/" + name; }

  bool take_freeze(const std::string& name) override {
    return unlink(shim::freeze_mark_path(path_of(name)).c_str()) == 0;
  }

 private:
  std::string directory_;
  std::string boot_id_;
};

}  // namespace

std::unique_ptr<client::LeaseFiles> make_lease_files(std::string directory, std::string boot_id) {
  return std::make_unique<LeaseDirectory>(std::move(directory), std::move(boot_id));
}

bool shim_keeps_leases(const std::string& shim_path) {
  std::string program = shim_path;
  std::string flag(shim::keeps_leases_flag);
  const std::array<char*, 3> arguments{program.data(), flag.data(), nullptr};
  const std::array<char*, 1> environment{nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
  // Or an old one could take a listening socket of the agent's for its own.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  pid_t child = 0;
  const int problem =
      posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (problem != 0) return false;
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace berth::host
