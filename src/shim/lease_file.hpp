#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "shim/descriptor.hpp"

// How an agent tells the shims of an allocation how long its tasks may run. It is a file and not a message,
// so that it holds for a shim that is starting, and through a restart of the agent.
namespace berth::shim {

// A shim that keeps leases exits with 0 when it is run with this.
inline constexpr std::string_view keeps_leases_flag = "--keeps-leases";

// Times are nanoseconds on CLOCK_BOOTTIME.
struct LeaseNote {
  std::string boot_id;
  int64_t epoch = 0;
  int64_t ends_at = 0;
  int64_t freeze_at = 0;  // Zero if the lease does not bind these tasks.

  static void fields(auto& self, auto&& visit) {
    visit("boot_id", self.boot_id);
    visit("epoch", self.epoch);
    visit("ends_at", self.ends_at);
    visit("freeze_at", self.freeze_at);
  }
};

int64_t boot_clock_nanos();

// In place, which needs no free space, and without a sync: a reboot ends every lease.
bool write_lease(const Descriptor& file, const LeaseNote& note);
// Nothing if it is damaged, or is being written.
std::optional<LeaseNote> read_lease(const Descriptor& file);

// A shim makes this file when it freezes its task.
inline std::string freeze_mark_path(const std::string& lease_path) {
  return lease_path + ".frozen";
}

}  // namespace berth::shim
