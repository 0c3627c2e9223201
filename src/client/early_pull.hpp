#pragma once

#include <map>
#include <string>

#include "client/alloc_runner.hpp"

namespace berth::client {

// Pulls a replacement's images while the allocation that it replaces goes on serving. A failure counts as a
// failed start, so the restart policy says when to try again. The images are kept for as long as this lasts.
class EarlyPull {
 public:
  EarlyPull(Surroundings surroundings, AllocRunner& runner) : surroundings_(surroundings), runner_(runner) {}

  // Safe to call at any time.
  void advance();

 private:
  struct Pull {
    Subscription subscription;
    bool is_done = false;
  };

  bool is_awaited() const;
  void begin(const Task& task);
  void conclude(const std::string& task, const Status& status);
  std::string incumbent() const;

  Surroundings surroundings_;
  AllocRunner& runner_;
  std::map<std::string, Pull> pulls_;  // By task: those that are under way or have succeeded.
  Subscription retry_;
};

}  // namespace berth::client
