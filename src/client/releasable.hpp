#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/result.hpp"

namespace berth::client {

// Something that the machine holds for an allocation from the set-up of its first task until its last has
// ended, such as a network or a mount. A start hook takes it, and the client gives it back.
class Releasable {
 public:
  virtual ~Releasable() = default;

  // Asked of every allocation that ends, again after a failure, and again after a restart of the agent.
  // So it must be cheap when nothing is held. `done` runs later, and within a bounded time.
  virtual void release(const std::string& alloc_id, std::function<void(Status)> done) = 0;

  // The allocations for which something may be held. It blocks, so it is for start-up.
  virtual std::vector<std::string> holders() const = 0;
};

}  // namespace berth::client
