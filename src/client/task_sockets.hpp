#pragma once

#include <string>

#include "base/result.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

inline constexpr const char* task_socket_name = "api.sock";

// The task API: the agent's routes on a socket in a task's secrets/.
class TaskSockets {
 public:
  virtual ~TaskSockets() = default;

  // Serves it for as long as the subscription lasts.
  virtual Result<Subscription> open(const std::string& alloc_root, const std::string& task) = 0;
};

}  // namespace berth::client
