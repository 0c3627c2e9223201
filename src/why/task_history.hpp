#pragma once

#include "model/task_state.hpp"

// What a task's latest events show. The pointers are into the state, and null if there is no such event.
namespace berth::why {

struct TaskFailure {
  const TaskEvent* cause = nullptr;    // The first thing that went wrong in that run.
  const TaskEvent* outcome = nullptr;  // What the restart policy made of it.
};

// A restart that was asked for, or that a reboot or a lease caused, is no failure.
TaskFailure latest_failure(const TaskState& task);

// The last that tells what the task was doing, as opposed to what was done to it since.
const TaskEvent* latest_activity(const TaskState& task);

bool is_check_restart(const TaskEvent& event);

}  // namespace berth::why
