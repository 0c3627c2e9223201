#include "process.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace berth::sim {
namespace {

constexpr int64_t mille = 1000;
// No run lasts as long, and times up to this can be multiplied by a clock's rate.
constexpr Duration horizon = 24h * 30;

}  // namespace

void Timeline::step() {
  Process* next = nullptr;
  Process::Slot earliest;
  for (Process* process : processes_) {
    if (!process->is_alive() || process->queue_->empty()) continue;
    Process::Slot slot = process->queue_->begin()->first;
    slot.first = std::max(slot.first, process->paused_until_);
    if (next == nullptr || slot < earliest) {
      next = process;
      earliest = slot;
    }
  }
  BERTH_ASSERT(next != nullptr);
  elapsed_ = std::max(elapsed_, earliest.first);
  running_ = next;
  next->queue_->extract(next->queue_->begin()).mapped()();
}

Process::Process(Timeline& timeline, std::string name, Clock clock)
    : timeline_(timeline), name_(std::move(name)), clock_(clock) {
  timeline_.processes_.push_back(this);
}

Process::~Process() {
  kill();
  std::erase(timeline_.processes_, this);
}

Duration Process::own_elapsed() const {
  return timeline_.elapsed_ * (mille + clock_.drift_per_mille) / mille;
}

Instant Process::now() const {
  return Instant(1h + own_elapsed());
}

Timestamp Process::wall_time() const {
  return Timestamp(1'800'000'000s + clock_.skew + own_elapsed());
}

Process::Slot Process::enqueue(Duration delay, std::function<void()> callback) {
  Duration due = std::max(timeline_.elapsed_, paused_until_);
  if (delay > 0s) {
    // Rounded up, so that the process finds its own clock at the time that it asked for.
    const int64_t rate = mille + clock_.drift_per_mille;
    const Duration own_due = own_elapsed() + std::min(delay, horizon);
    due = std::max(due, (own_due * mille + Duration(rate - 1)) / rate);
  }
  const Slot slot{due, ++timeline_.sequence_};
  if (queue_) queue_->emplace(slot, std::move(callback));
  return slot;
}

void Process::post(std::function<void()> callback) {
  enqueue(0s, std::move(callback));
}

Subscription Process::after(Duration delay, std::function<void()> callback) {
  return Subscription([weak = std::weak_ptr(queue_), slot = enqueue(delay, std::move(callback))] {
    // Extracted first, because the callback's destructor may cancel other timers.
    if (const auto queue = weak.lock()) queue->extract(slot);
  });
}

void Process::offload(std::function<void()> work, std::function<void()> done) {
  post(std::move(work));
  post(std::move(done));
}

void Process::start() {
  queue_ = std::make_shared<Queue>();
}

void Process::kill() {
  paused_until_ = {};
  const std::shared_ptr<Queue> abandoned = std::move(queue_);
}

}  // namespace berth::sim
