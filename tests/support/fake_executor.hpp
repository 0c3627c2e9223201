#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <utility>

#include "runtime/executor.hpp"

namespace berth::testing {

// Time moves only when a test says so, and everything runs on the test's thread.
class FakeExecutor final : public Executor {
 public:
  Instant now() const override { return Instant(elapsed_ + 1h); }
  Timestamp wall_time() const override { return Timestamp(elapsed_ + wall_offset_); }
  void post(std::function<void()> callback) override;
  Subscription after(Duration delay, std::function<void()> callback) override;
  void offload(std::function<void()> work, std::function<void()> done) override;

  // Runs the next callback that is due. False if there is none.
  bool step();
  // Runs the next callback, letting time pass until it is due.
  void step_ahead();

  // Runs callbacks until none is due.
  void settle();
  // Lets time pass, running each callback at its moment.
  void advance(Duration duration);
  // As an operator or NTP might. Timers take no notice.
  void step_wall_clock(Duration step) { wall_offset_ += step; }

 private:
  using Slot = std::pair<Duration, uint64_t>;
  using Queue = std::map<Slot, std::function<void()>>;

  Slot enqueue(Duration delay, std::function<void()> callback);

  Duration elapsed_{};
  Duration wall_offset_ = 1'800'000'000s;
  uint64_t sequence_ = 0;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

}  // namespace berth::testing
