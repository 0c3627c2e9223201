#include "server/event_log.hpp"

#include <utility>

namespace berth::server {

void EventLog::append(EventBatch batch) {
  if (batch.events.empty()) return;
  for (auto next = listeners_.begin(); next != listeners_.end();) {
    const auto [id, listener] = *next;
    listener(batch);
    next = listeners_.upper_bound(id);
  }
  recent_.push_back(std::move(batch));
  if (recent_.size() <= capacity_) return;
  forgotten_through_ = recent_.front().index;
  recent_.pop_front();
}

Subscription EventLog::listen(Listener listener) {
  const uint64_t id = ++last_id_;
  listeners_.emplace(id, std::move(listener));
  return Subscription(lifetime_.guard([this, id] { listeners_.erase(id); }));
}

}  // namespace berth::server
