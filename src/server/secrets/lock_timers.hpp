#pragma once

#include <map>
#include <string>

#include "server/context.hpp"

namespace berth::server {

// Frees the locks whose holders have gone silent. Renewals are not stored, so after a restart each lock
// has its whole time again.
class LockTimers {
 public:
  explicit LockTimers(const Context& context) : context_(context) {}

  // At start-up and after a rollback.
  void resume();
  void observe(const store::ChangeSet& changes);

  // `variable` has a lock.
  void renew(const Variable& variable);

 private:
  struct Timer {
    uint64_t modify_index = 0;  // Of the variable that it was set for.
    Subscription expiry;
  };

  void expire(const std::string& key, const std::string& lock_id);

  const Context& context_;
  std::map<std::string, Timer> timers_;  // By the variable's key.
};

}  // namespace berth::server
