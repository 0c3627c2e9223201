#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "client/hooks.hpp"

namespace berth::client {

// For a hook that only waits for work which is not its own to stop. A stop of the task ends the wait,
// and the function that this returns in place of `done` then does nothing.
inline std::function<void(Status)> finish_or_interrupt(Preparation& start, std::function<void(Status)> done) {
  auto finish = [pending = std::make_shared<decltype(done)>(std::move(done))](Status status) {
    if (*pending) std::exchange(*pending, nullptr)(std::move(status));
  };
  start.interrupt = [finish] { finish({}); };
  return finish;
}

}  // namespace berth::client
