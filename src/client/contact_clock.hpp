#pragma once

#include <optional>
#include <set>
#include <string>

#include "client/local_store.hpp"

namespace berth::client {

// Times `stop_on_client_after` for all allocations alike, from the last good heartbeat. That time is saved
// only while an allocation depends on it, so other nodes write nothing for a heartbeat.
class ContactClock {
 public:
  ContactClock(Executor& executor, LocalStore& store) : executor_(executor), store_(store) {}

  // Once the store is loaded.
  void restore();
  void renew(Instant asked_at, Duration heartbeat_ttl);

  // For each allocation that arrives or changes, until it has ended.
  void follow(const Allocation& alloc);
  void forget(const std::string& alloc_id) { dependants_.erase(alloc_id); }

  std::optional<Timestamp> cut_off_time(const Allocation& alloc) const;

 private:
  Timestamp by_wall_clock(Instant time) const { return executor_.wall_time() + (time - executor_.now()); }
  void save();

  Executor& executor_;
  LocalStore& store_;
  Instant last_contact_;  // Monotonic, so that setting the clock stops nothing.
  Duration least_patience_{};
  std::set<std::string> dependants_;
};

}  // namespace berth::client
