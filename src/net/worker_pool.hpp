#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <typeindex>
#include <vector>

#include <pthread.h>

namespace berth::net {

// Threads that start when there is work for them.
//
// Jobs wait in lanes. No lane may fill the pool and the lanes take turns, so a flood of slow jobs
// (parsing, reads from a dead mount) delays only its own kind.
class WorkerPool {
 public:
  static constexpr size_t max_threads = 16;
  static constexpr size_t max_threads_per_lane = 4;
  static constexpr size_t stack_bytes = size_t{8} << 20;

  WorkerPool() = default;
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() { stop(); }

  void submit(std::type_index lane, std::function<void()> job);

  // Waits for the jobs that have begun, and drops all others, now and later.
  void stop();

 private:
  struct Lane {
    std::deque<std::function<void()>> waiting;
    size_t running = 0;
    uint64_t last_turn = 0;
  };

  bool start_thread();
  void work();
  void run_next(Lane& lane, std::unique_lock<std::mutex>& lock);
  Lane* next_lane();
  size_t threads_wanted() const;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::map<std::type_index, Lane> lanes_;
  std::vector<pthread_t> threads_;
  uint64_t turns_ = 0;
  bool stopped_ = false;
};

}  // namespace berth::net
