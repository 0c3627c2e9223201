#include "server/secrets/lock_timers.hpp"

#include <utility>

#include "base/log.hpp"
#include "server/edit.hpp"

namespace berth::server {
namespace {

// Twice the TTL, since Nomad's clients go on trying to renew for a whole TTL before they give a lock up.
Duration silence_allowed(const VariableLock& lock) {
  constexpr Duration longest_delay = 24h * 365;
  return 2 * lock.ttl.length + std::min(lock.lock_delay.length, longest_delay);
}

}  // namespace

// A lock that the rollback did not touch keeps its deadline, or failed commits could prolong it for ever.
void LockTimers::resume() {
  auto earlier = std::exchange(timers_, {});
  for (const auto& [key, variable] : context_.state().table<Variable>().rows()) {
    if (!variable->lock) continue;
    auto running = earlier.extract(key);
    if (running && running.mapped().modify_index == variable->modify_index) {
      timers_.insert(std::move(running));
    } else {
      renew(*variable);
    }
  }
}

void LockTimers::observe(const store::ChangeSet& changes) {
  for (const auto& [key, before, after] : changes.of<Variable>()) {
    if (!after || !after->lock) {
      timers_.erase(key);
    } else if (after->modify_index == changes.index()) {
      renew(*after);
    }
  }
}

void LockTimers::renew(const Variable& variable) {
  const std::string key = store::key_of(variable);
  timers_[key] = {variable.modify_index,
                  context_.executor.after(silence_allowed(*variable.lock),
                                          [this, key, id = variable.lock->id] { expire(key, id); })};
}

void LockTimers::expire(const std::string& key, const std::string& lock_id) {
  const Ref<Variable> stored = context_.state().find<Variable>(key);
  if (!stored || !stored->lock || stored->lock->id != lock_id) return;
  log::info("the lock on variable {} in namespace {} was not renewed, and is free", quote(stored->path),
            quote(stored->namespace_));
  Variable freed = *stored;
  freed.lock.reset();
  Edit edit(context_);
  edit.put(std::move(freed));
  edit.commit();
}

}  // namespace berth::server
