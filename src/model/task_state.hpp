#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "base/rare_text.hpp"

namespace berth {

// `type` is one of Nomad's event types, such as "Started". The fields after `details` repeat it for
// programs that read them there.
struct TaskEvent {
  std::string type;
  Timestamp time;
  std::string display_message;
  std::string message;
  std::map<std::string, std::string> details;
  bool fails_task = false;
  int exit_code = 0;
  int signal = 0;
  RareText restart_reason;
  Duration start_delay{};
  RareText setup_error;
  RareText driver_error;
  RareText driver_message;
  RareText download_error;
  RareText validation_error;
  RareText kill_reason;
  Duration kill_timeout{};
  RareText kill_error;
  RareText failed_sibling;
  RareText task_signal;
  RareText task_signal_reason;
  bool operator==(const TaskEvent&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskEvent, (),
                      (type, time, display_message, message, details, fails_task, exit_code, signal,
                       restart_reason, start_delay, setup_error, driver_error, driver_message, download_error,
                       validation_error, kill_reason, kill_timeout, kill_error, failed_sibling, task_signal,
                       task_signal_reason))
BERTH_FIELD(TaskEvent, time, .unix_nanos = true)

enum class TaskPhase { pending, running, dead };
BOOST_DESCRIBE_ENUM(TaskPhase, pending, running, dead)

struct TaskState {
  TaskPhase state = TaskPhase::pending;
  bool failed = false;
  uint64_t restarts = 0;
  std::optional<Timestamp> last_restart;
  std::optional<Timestamp> started_at;
  std::optional<Timestamp> finished_at;
  List<TaskEvent> events;  // The latest few, oldest first.
  bool operator==(const TaskState&) const = default;
};
BOOST_DESCRIBE_STRUCT(TaskState, (), (state, failed, restarts, last_restart, started_at, finished_at, events))
BERTH_DECLARE_JSON(TaskState);

using TaskStates = Map<TaskState>;

}  // namespace berth
