#pragma once

#include <functional>

#include "runtime/executor.hpp"

namespace berth::server {

// Does long work a little at a time, so that heartbeats and reads are served in between.
class SlicedWork {
 public:
  // `step` does one piece, and returns false if there was none to do.
  SlicedWork(Executor& executor, std::function<bool()> step) : executor_(executor), step_(std::move(step)) {}

  // Steps soon, and until there is nothing left. Harmless if it already will.
  void wake();

 private:
  void run_slice();

  Executor& executor_;
  std::function<bool()> step_;
  bool awake_ = false;
  Lifetime lifetime_;
};

}  // namespace berth::server
