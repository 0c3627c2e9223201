#pragma once

#include <string>
#include <vector>

#include "base/time.hpp"
#include "host/program.hpp"

namespace berth::cni {

inline constexpr Duration program_timeout = std::chrono::minutes(1);

// Runs programs one after another, with the system's directories added to the agent's PATH.
// Destroying it kills the one that runs, and ends the callbacks.
class Programs {
 public:
  Programs(Executor& executor, Poller& poller) : executor_(executor), poller_(poller) {}

  void run(std::vector<std::string> argv, const StringMap& env, std::string input,
           host::ProgramCallback done);

 private:
  Executor& executor_;
  Poller& poller_;
  Subscription running_;
};

// Whether a plugin, or a child of one, is at work for this allocation. It blocks.
bool has_live_plugin(const std::string& alloc_id);

}  // namespace berth::cni
