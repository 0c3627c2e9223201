#pragma once

#include <functional>
#include <string>

#include "model/network.hpp"
#include "model/task_state.hpp"

namespace berth::client {

// What a start hook may add to its allocation's state. Once the run is gone these do nothing.
struct Journal {
  std::function<void(TaskEvent)> note;

  // For work that is done once in an allocation's life, not before every start. Names are shared by
  // its tasks. `then` runs later, when the milestone is durable.
  std::function<bool(const std::string& milestone)> has_reached;
  std::function<void(const std::string& milestone, std::function<void()> then)> reach;

  std::function<void(AllocNetworkStatus)> set_network;
};

}  // namespace berth::client
