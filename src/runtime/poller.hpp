#pragma once

#include <functional>

#include "runtime/lifetime.hpp"

namespace berth {

// Waits on descriptors for the adapters that have some. Callbacks run on the executor's thread.
class Poller {
 public:
  virtual ~Poller() = default;

  // Runs `callback` once, when `fd` is readable or at its end, which it may be already.
  // One wait per descriptor. The caller keeps the descriptor, and closes it only after the
  // subscription is gone.
  virtual Subscription when_readable(int fd, std::function<void()> callback) = 0;
  // The same for room to write. It counts as the descriptor's one wait, so use a dup() to wait for both.
  virtual Subscription when_writable(int fd, std::function<void()> callback) = 0;
};

}  // namespace berth
