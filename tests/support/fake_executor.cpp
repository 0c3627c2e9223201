#include "support/fake_executor.hpp"

#include <algorithm>

namespace berth::testing {

FakeExecutor::Slot FakeExecutor::enqueue(Duration delay, std::function<void()> callback) {
  const Slot slot{elapsed_ + std::clamp(delay, Duration::zero(), Duration::max() - elapsed_), ++sequence_};
  queue_->emplace(slot, std::move(callback));
  return slot;
}

void FakeExecutor::post(std::function<void()> callback) {
  enqueue(0s, std::move(callback));
}

Subscription FakeExecutor::after(Duration delay, std::function<void()> callback) {
  return Subscription([weak = std::weak_ptr(queue_), slot = enqueue(delay, std::move(callback))] {
    // Extracted first, because the callback's destructor may cancel other timers.
    if (const auto queue = weak.lock()) queue->extract(slot);
  });
}

void FakeExecutor::offload(std::function<void()> work, std::function<void()> done) {
  post(std::move(work));
  post(std::move(done));
}

bool FakeExecutor::step() {
  if (queue_->empty() || queue_->begin()->first.first > elapsed_) return false;
  queue_->extract(queue_->begin()).mapped()();
  return true;
}

void FakeExecutor::step_ahead() {
  if (!queue_->empty()) elapsed_ = std::max(elapsed_, queue_->begin()->first.first);
  step();
}

void FakeExecutor::settle() {
  while (step()) {
  }
}

void FakeExecutor::advance(Duration duration) {
  const Duration goal = elapsed_ + duration;
  settle();
  while (!queue_->empty() && queue_->begin()->first.first <= goal) {
    elapsed_ = queue_->begin()->first.first;
    settle();
  }
  elapsed_ = goal;
}

}  // namespace berth::testing
