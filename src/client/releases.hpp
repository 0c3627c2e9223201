#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "client/releasable.hpp"
#include "runtime/executor.hpp"

namespace berth::client {

// Gives back what ended allocations hold, and keeps trying where that fails.
class Releases {
 public:
  // `progressed` runs after each attempt.
  Releases(Executor& executor, std::vector<Releasable*> kinds, std::function<void()> progressed)
      : executor_(executor), kinds_(std::move(kinds)), progressed_(std::move(progressed)) {}

  // Only the first call counts, until forget().
  void begin(const std::string& alloc_id);
  // Drops what is known of it, once nothing is held.
  void forget(const std::string& alloc_id);

  bool was_tried(const std::string& alloc_id) const;
  bool all_were_tried() const;
  // An error while something may still be held.
  Status outcome(const std::string& alloc_id) const;

 private:
  struct Progress {
    int attempts = 0;
    Status outcome;
    bool forgotten = false;
    Subscription retry;
  };

  void release_from(const std::string& alloc_id, size_t kind, Status so_far);
  void conclude(const std::string& alloc_id, Status outcome);

  Executor& executor_;
  std::vector<Releasable*> kinds_;
  std::function<void()> progressed_;
  std::map<std::string, Progress> progress_;
  Lifetime lifetime_;
};

}  // namespace berth::client
