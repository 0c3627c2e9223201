#pragma once

#include <functional>
#include <memory>
#include <span>

#include "client/interpolation.hpp"
#include "client/surroundings.hpp"
#include "drivers/driver.hpp"
#include "model/allocation.hpp"

namespace berth::client {

// One start of a task, as the hooks put it together.
struct Preparation {
  Surroundings surroundings;
  Ref<Allocation> alloc;
  const Task& task;  // Part of `alloc`.
  Variables variables;
  drivers::Launch launch;
};

// One concern of a task's set-up. It runs before every start, also after a crash halfway through, so it
// must be safe to repeat. It calls `done` once, at once or later. An `invalid` error fails the task for
// good, and any other is left to the restart policy.
using Hook = void (*)(const std::shared_ptr<Preparation>& preparation, std::function<void(Status)> done);

// In the order in which they run.
std::span<const Hook> start_hooks();

}  // namespace berth::client
