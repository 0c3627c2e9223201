#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>

#include "runtime/lifetime.hpp"
#include "server/events.hpp"

namespace berth::server {

// The latest durable events, in memory only, and those who listen for more.
class EventLog {
 public:
  using Listener = std::function<void(const EventBatch&)>;

  explicit EventLog(size_t capacity) : capacity_(capacity) {}

  // What happened up to here, before the server started, is not known.
  void begin_after(uint64_t index) { forgotten_through_ = index; }

  void append(EventBatch batch);

  // Oldest first.
  const std::deque<EventBatch>& recent() const { return recent_; }
  // Events up to this index are no longer among them.
  uint64_t forgotten_through() const { return forgotten_through_; }

  // `listener` gets every later batch. It may end its own subscription or any other.
  Subscription listen(Listener listener);

 private:
  size_t capacity_;
  std::deque<EventBatch> recent_;
  uint64_t forgotten_through_ = 0;
  uint64_t last_id_ = 0;
  std::map<uint64_t, Listener> listeners_;
  Lifetime lifetime_;
};

}  // namespace berth::server
