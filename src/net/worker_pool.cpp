#include "net/worker_pool.hpp"

#include <algorithm>
#include <utility>

namespace berth::net {

void WorkerPool::submit(std::type_index lane, std::function<void()> job) {
  std::unique_lock lock(mutex_);
  if (stopped_) return;
  lanes_[lane].waiting.push_back(std::move(job));
  if (threads_.size() < threads_wanted() && !start_thread() && threads_.empty()) {
    // The system has no thread to give. A stalled caller is better than work that never runs.
    run_next(lanes_[lane], lock);
    return;
  }
  lock.unlock();
  wake_.notify_one();
}

void WorkerPool::stop() {
  std::unique_lock lock(mutex_);
  stopped_ = true;
  lock.unlock();
  wake_.notify_all();
  for (const pthread_t thread : std::exchange(threads_, {})) {
    pthread_join(thread, nullptr);
  }
  lanes_.clear();
}

bool WorkerPool::start_thread() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto enter = [](void* pool) -> void* {
    static_cast<WorkerPool*>(pool)->work();
    return nullptr;
  };
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, enter, this) == 0;
  pthread_attr_destroy(&attributes);
  if (started) threads_.push_back(thread);
  return started;
}

void WorkerPool::work() {
  pthread_setname_np(pthread_self(), "berth-worker");
  std::unique_lock lock(mutex_);
  while (!stopped_) {
    if (Lane* lane = next_lane()) {
      run_next(*lane, lock);
    } else {
      wake_.wait(lock);
    }
  }
}

void WorkerPool::run_next(Lane& lane, std::unique_lock<std::mutex>& lock) {
  std::function<void()> job = std::move(lane.waiting.front());
  lane.waiting.pop_front();
  lane.last_turn = ++turns_;
  ++lane.running;
  lock.unlock();
  std::exchange(job, nullptr)();
  lock.lock();
  --lane.running;
}

WorkerPool::Lane* WorkerPool::next_lane() {
  Lane* next = nullptr;
  for (auto& [kind, lane] : lanes_) {
    if (lane.waiting.empty() || lane.running == max_threads_per_lane) continue;
    if (next == nullptr || lane.last_turn < next->last_turn) next = &lane;
  }
  return next;
}

size_t WorkerPool::threads_wanted() const {
  size_t wanted = 0;
  for (const auto& [kind, lane] : lanes_) {
    wanted += std::min(lane.running + lane.waiting.size(), max_threads_per_lane);
  }
  return std::min(wanted, max_threads);
}

}  // namespace berth::net
