#pragma once

#include <optional>
#include <vector>

#include "shim/processes.hpp"
#include "shim/program/container/engine_call.hpp"
#include "shim/protocol.hpp"

namespace berth::shim {

// Signals and stops a container: through its engine, or directly while that is away or hangs.
class ContainerSignals {
 public:
  explicit ContainerSignals(const Spec& spec) : spec_(spec) {}

  void obey(const Command& command);
  // Nothing is sent before this. `process` is the container's first, if the shim can see it.
  void container_runs(const std::optional<Process>& process);

  void advance();
  int fd() const { return call_ ? call_->fd() : -1; }
  Clock::time_point wake_at() const;

  // Without the engine. False if the process is gone or cannot be seen.
  bool kill_if_alive() const;
  bool process_is_gone() const;
  // The time that a stop allows is over.
  bool is_killing() const { return Clock::now() >= deadline_; }
  // A stop has waited for the engine long enough.
  bool is_overdue() const;

 private:
  bool signal_directly(int number) const;

  const Spec& spec_;
  bool runs_ = false;
  std::optional<Process> process_;
  std::vector<int> queue_;  // The first is under way if there is a call.
  std::optional<EngineCall> call_;
  Clock::time_point send_at_;
  Clock::time_point deadline_ = never;
  Clock::time_point kill_at_ = never;
};

}  // namespace berth::shim
