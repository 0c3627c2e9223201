#include "shim/program/backstop.hpp"

#include <algorithm>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shim/program/freezer.hpp"

namespace berth::shim {
namespace {

// A lease may come to bind the task, or be shortened, at any time.
constexpr int64_t lease_look_ms = 500;
// To thaw soon, and to catch a container that its engine starts late.
constexpr int64_t overdue_look_ms = 100;
// By then the kernel has written what a task left, with its default settings.
constexpr int64_t writeback_nanos = 40'000'000'000;

}  // namespace

Backstop::Backstop(const Spec& spec) : spec_(spec) {
  if (spec_.lease_path.empty()) return;
  // Noting the time of access could wait for the disk.
  file_ = Descriptor(open(spec_.lease_path.c_str(), O_RDONLY | O_CLOEXEC | O_NOATIME));
  read_note();
  if (is_due()) read_note();  // It may have met a write.
}

void Backstop::read_note() {
  if (const std::optional<LeaseNote> note = read_lease(file_)) note_ = *note;
}

bool Backstop::is_due() const {
  return !spec_.lease_path.empty() && note_.freeze_at != 0 && boot_clock_nanos() >= note_.freeze_at;
}

void Backstop::advance() {
  if (!file_) return;
  read_note();
  if (is_due()) return halt();
  if (!frozen_.empty() && set_frozen(frozen_, false)) frozen_.clear();
}

int Backstop::patience_ms(int other_ms) const {
  if (!file_) return other_ms;
  int64_t own_ms = is_due() ? overdue_look_ms : lease_look_ms;
  if (note_.freeze_at != 0 && !is_due())
    own_ms = std::clamp<int64_t>(((note_.freeze_at - boot_clock_nanos()) / 1'000'000) + 1, 1, own_ms);
  return static_cast<int>(other_ms < 0 ? own_ms : std::min<int64_t>(own_ms, other_ms));
}

void Backstop::halt() {
  // Again each time, since an engine that pauses and resumes a container thaws it.
  if (!frozen_.empty() && set_frozen(frozen_, true)) {
    if (is_synced_ || !is_wholly_frozen(frozen_)) return;
    is_synced_ = true;
    sync_volumes();
    return;
  }
  is_synced_ = false;
  frozen_ = is_killed_ ? "" : find_freezer(spec_);
  if (frozen_.empty() || !set_frozen(frozen_, true)) {
    frozen_.clear();
    const std::vector<Process> processes = find_task_processes(spec_);
    std::ranges::for_each(processes, kill_process);
    if (processes.empty() || std::exchange(is_killed_, true)) return;
  }
  sync_volumes();
  const Descriptor mark(
      open(freeze_mark_path(spec_.lease_path).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
}

void Backstop::kill_if_frozen() {
  if (frozen_.empty()) return;
  kill_members(frozen_);
  is_killed_ = true;
  set_frozen(std::exchange(frozen_, ""), false);
}

// It may block for as long as the storage does. Nothing of the task runs meanwhile.
void Backstop::sync_volumes() const {
  for (const std::string& path : spec_.leased_volumes) {
    const Descriptor volume(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    struct stat status{};
    if (!volume || fstat(volume.get(), &status) != 0) continue;
    S_ISBLK(status.st_mode) ? fsync(volume.get()) : syncfs(volume.get());
  }
}

bool Backstop::is_lease_file_removed() const {
  struct stat status{};
  return fstat(file_.get(), &status) != 0 || status.st_nlink == 0;
}

// The agent removes the record once it has the result, and the lease file once it is about to unmount. In
// between, as during a restart's delay, the volume stays mounted and no other shim may be there to sync it.
void Backstop::see_out() {
  const int64_t written_back_at = boot_clock_nanos() + writeback_nanos;
  while (file_ && note_.freeze_at != 0) {
    const int64_t now = boot_clock_nanos();
    if (now >= note_.ends_at) return sync_volumes();
    if (access(spec_.record_path.c_str(), F_OK) != 0 && (now >= written_back_at || is_lease_file_removed())) {
      // With renewals overdue, the node may be fenced before anyone else syncs.
      const int64_t allowance = note_.freeze_at - note_.ends_at;
      if (note_.ends_at - now < 3 * allowance) sync_volumes();
      return;
    }
    poll(nullptr, 0, overdue_look_ms);
    read_note();
  }
}

}  // namespace berth::shim
