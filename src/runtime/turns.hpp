#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "runtime/executor.hpp"

namespace berth {

// Lets work on one subject begin in the order asked, and only so much of it at a time.
class Turns {
 public:
  // The turn lasts until its last copy is dropped.
  using Turn = std::shared_ptr<Subscription>;

  explicit Turns(Executor& executor) : executor_(executor) {}

  // `work` runs later, once fewer than `most` others of this subject have a turn.
  void take(const std::string& subject, std::function<void(Turn)> work, size_t most = 1);

 private:
  struct Waiter {
    std::function<void(Turn)> work;
    size_t most;
  };
  struct Line {
    std::deque<Waiter> waiting;
    size_t active = 0;
  };

  void admit(const std::string& subject);

  Executor& executor_;
  std::map<std::string, Line> lines_;
  Lifetime lifetime_;
};

}  // namespace berth
