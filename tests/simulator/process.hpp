#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/executor.hpp"

namespace berth::sim {

class Process;

// True time, and the one thread that all processes share.
class Timeline {
 public:
  Duration elapsed() const { return elapsed_; }
  // Whose callback is running or ran last.
  Process* running() const { return running_; }

  // Runs the callback that is due next in any process, letting time pass until then.
  void step();

 private:
  friend class Process;

  Duration elapsed_{};
  uint64_t sequence_ = 0;
  std::vector<Process*> processes_;
  Process* running_ = nullptr;
};

// The executor of one program, through all its lives, with the clocks of its machine.
class Process final : public Executor {
 public:
  struct Clock {
    int drift_per_mille = 0;
    Duration skew{};  // Of the wall clock.
  };

  Process(Timeline& timeline, std::string name, Clock clock);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() override;

  Instant now() const override;
  Timestamp wall_time() const override;
  void post(std::function<void()> callback) override;
  Subscription after(Duration delay, std::function<void()> callback) override;
  void offload(std::function<void()> work, std::function<void()> done) override;

  void start();
  // Call it before destroying the program's objects. Whatever their destructors post or send is then lost.
  void kill();
  // As with SIGSTOP. Afterwards its overdue timers run before it reads what has arrived meanwhile.
  void pause(Duration length) { paused_until_ = std::max(paused_until_, timeline_.elapsed_ + length); }

  bool is_alive() const { return queue_ != nullptr; }
  bool is_paused() const { return timeline_.elapsed_ < paused_until_; }
  // Expires when the present life ends.
  std::weak_ptr<const void> life() const { return queue_; }
  const std::string& name() const { return name_; }

 private:
  friend class Timeline;

  using Slot = std::pair<Duration, uint64_t>;  // In true time.
  using Queue = std::map<Slot, std::function<void()>>;

  Duration own_elapsed() const;
  Slot enqueue(Duration delay, std::function<void()> callback);

  Timeline& timeline_;
  std::string name_;
  Clock clock_;
  Duration paused_until_{};
  std::shared_ptr<Queue> queue_;
};

}  // namespace berth::sim
