#include "client/contact_clock.hpp"

#include <algorithm>

#include "model/disconnect_policy.hpp"

namespace berth::client {

void ContactClock::restore() {
  const Timestamp saved = store_.last_contact();
  const Duration silence = saved == Timestamp() ? 0s : executor_.wall_time() - saved;
  last_contact_ = executor_.now() - std::max<Duration>(silence, 0s);
}

void ContactClock::renew(Instant asked_at, Duration heartbeat_ttl) {
  last_contact_ = std::max(last_contact_, asked_at);
  // Or a time shorter than the pause between two heartbeats would stop tasks on a healthy node.
  least_patience_ = heartbeat_ttl / 2;
  if (!dependants_.empty()) save();
}

void ContactClock::follow(const Allocation& alloc) {
  if (is_terminal(alloc) || !disconnect_policy_of(alloc).stop_on_client_after) return forget(alloc.id);
  // Before the first answer, what is saved is all that is known.
  if (dependants_.insert(alloc.id).second && least_patience_ > 0s) save();
}

std::optional<Timestamp> ContactClock::cut_off_time(const Allocation& alloc) const {
  if (!dependants_.contains(alloc.id)) return std::nullopt;
  const Duration patience = disconnect_policy_of(alloc).stop_on_client_after.value_or(0s);
  return saturating_add(by_wall_clock(last_contact_), std::max(patience, least_patience_));
}

void ContactClock::save() {
  store_.save_last_contact(by_wall_clock(last_contact_));
}

}  // namespace berth::client
