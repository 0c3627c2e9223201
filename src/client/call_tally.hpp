#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/time.hpp"

namespace berth::client {

// The calls of one kind that one plugin has been asked since the agent started, and that have ended.
struct CallTally {
  int64_t calls = 0;
  Duration time{};                        // With the wait for a turn.
  std::map<std::string, int64_t> errors;  // By gRPC code.
};

// By the name of the call.
using CallTallies = std::map<std::string, CallTally>;

}  // namespace berth::client
