#pragma once

#include <functional>
#include <memory>
#include <span>

#include "client/interpolation.hpp"
#include "client/journal.hpp"
#include "client/surroundings.hpp"
#include "client/task_events.hpp"
#include "drivers/driver.hpp"
#include "model/allocation.hpp"

namespace berth::client {

class TaskSupplies;

// One start of a task, as the hooks put it together.
struct Preparation {
  Surroundings surroundings;
  Ref<Allocation> alloc;
  const Task& task;  // Part of `alloc`.
  Journal journal;
  TaskSupplies* supplies = nullptr;  // Null if the task needs none.
  Variables variables;
  drivers::Launch launch;

  // A hook that may take long sets this. If the task is stopped meanwhile it runs, once, and the hook
  // then calls `done` as soon as it has stopped its work, with any status.
  std::function<void()> interrupt;

  Subscription wait;  // For a hook whose wait is to end with the start.
  // A hook sets this if its failure has an event of its own.
  TaskEvent (*failure_event)(const Error&) = events::setup_failure;

  // Only once the first hook has passed.
  const drivers::Driver& driver() const { return *surroundings.driver(task.driver); }
};

// One concern of a task's set-up. It runs before every start, also after a crash halfway through, so it
// must be safe to repeat. It calls `done` once, at once or later. An `invalid` error fails the task for
// good, and any other is left to the restart policy. What it takes for the whole allocation is
// given back by a Releasable.
using Hook = void (*)(const std::shared_ptr<Preparation>& preparation, std::function<void(Status)> done);

// In the order in which they run.
std::span<const Hook> start_hooks();

}  // namespace berth::client
