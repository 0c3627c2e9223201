#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "base/time.hpp"
#include "runtime/lifetime.hpp"

namespace berth {

// The one thread on which a server's or a client's state lives, and its clocks.
// Callbacks run there one at a time, and never inside the call that registered them.
class Executor {
 public:
  virtual ~Executor() = default;

  virtual Instant now() const = 0;
  virtual Timestamp wall_time() const = 0;

  // Runs after what is already due, in the order posted. The only method that other threads may call.
  virtual void post(std::function<void()> callback) = 0;

  // For the next slice of long work. It runs once no input waits, or after a bounded time all the same.
  virtual void post_behind_input(std::function<void()> callback) { post(std::move(callback)); }

  virtual Subscription after(Duration delay, std::function<void()> callback) = 0;

  // Runs `work` on another thread, then `done` on this one. For what would stall the loop.
  // `work` must not throw, and may touch only what it owns or what is immutable.
  virtual void offload(std::function<void()> work, std::function<void()> done) = 0;
};

// Executor::offload for work that returns a value.
template <class Work, class Done>
void compute(Executor& executor, Work work, Done done) {
  auto result = std::make_shared<std::optional<decltype(work())>>();
  executor.offload([result, work = std::move(work)]() mutable { result->emplace(work()); },
                   [result, done = std::move(done)]() mutable { done(std::move(**result)); });
}

}  // namespace berth
