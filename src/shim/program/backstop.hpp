#pragma once

#include <string>

#include "shim/lease_file.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// Keeps a task from writing once its node's lease is over, whatever the agent and an engine do. It does
// nothing for a task without a lease.
class Backstop {
 public:
  explicit Backstop(const Spec& spec);

  bool allows_start() const { return !is_due(); }

  // The lease is over, and no process of the task was found to freeze.
  bool has_lost_sight() const { return file_ && is_due() && frozen_.empty() && !is_killed_; }

  // Freezes or thaws the task, as the lease now stands.
  void advance();
  // When advance() is next needed, but no later than `other_ms`. Negative for never.
  int patience_ms(int other_ms) const;

  // Call it when the task is to be killed. A frozen one gets SIGKILL first, so it never runs again.
  void kill_if_frozen();

  // After the run's end. Stays until the agent has taken over, or the task's last writes have been synced.
  void see_out();

 private:
  bool is_due() const;
  void read_note();
  void halt();
  void sync_volumes() const;
  bool is_lease_file_removed() const;

  const Spec& spec_;
  Descriptor file_;
  LeaseNote note_{.freeze_at = 1};  // Until it has been read, it is over.
  std::string frozen_;              // The cgroup.
  bool is_killed_ = false;
  bool is_synced_ = false;  // Since the last of its processes froze.
};

}  // namespace berth::shim
