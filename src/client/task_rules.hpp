#pragma once

#include <string>

#include "base/random.hpp"
#include "client/alloc_state.hpp"
#include "drivers/driver.hpp"

// What each outcome makes of a task's record, with the restart policy. Pure.
namespace berth::client {

struct TaskMoment {
  const Allocation& alloc;
  const Task& task;
  const Situation& situation;
  bool alloc_is_stopping;
};

TaskRecord after_start(TaskRecord record, Timestamp started_at);
TaskRecord after_end(TaskRecord record, const drivers::RunEnd& end, const TaskMoment& moment, Random& random);

// The run was not launched, since a hook failed. An error of the kind `invalid` cannot heal.
TaskRecord after_setup_failure(TaskRecord record, const Error& error, TaskEvent event,
                               const TaskMoment& moment, Random& random);

// Has the run ended, as a failure. Nothing changes if it is on its way down already.
TaskRecord after_failed_check(TaskRecord record, TaskEvent event, Timestamp now);

// Has the run ended and another begun, which uses up no attempt.
void ask_to_restart(TaskRecord& record, const std::string& reason, Timestamp now);

int kill_signal_of(const Task& task);
Duration kill_timeout_of(const Task& task, Duration max_kill_timeout);

}  // namespace berth::client
