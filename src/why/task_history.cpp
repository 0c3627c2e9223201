#include "why/task_history.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <string_view>

namespace berth::why {
namespace {

constexpr auto faults =
    std::to_array<std::string_view>({"Terminated", "Driver Failure", "Setup Failure", "Failed Validation",
                                     "Failed Artifact Download", "Plugin became unhealthy"});

constexpr auto asides = std::to_array<std::string_view>(
    {"Alloc Unhealthy", "Killing", "Killed", "Reconnected", "Signaling", "Waiting for shutdown delay"});

bool is_fault(const TaskEvent& event) {
  return std::ranges::count(faults, event.type) > 0 || !event.setup_error.empty() || is_check_restart(event);
}

bool is_by_policy(const TaskEvent& event) {
  return event.type == "Restarting" &&
         event.restart_reason.view().find("restart policy") != std::string::npos;
}

}  // namespace

bool is_check_restart(const TaskEvent& event) {
  return event.type == "Restart Signaled" && event.restart_reason.view().starts_with("The check ");
}

TaskFailure latest_failure(const TaskState& task) {
  TaskFailure failure;
  for (const TaskEvent& event : std::views::reverse(task.events)) {
    if (failure.outcome == nullptr) {
      if (is_by_policy(event) || event.fails_task) failure = {&event, &event};
    } else if (event.type == "Started" || event.type == "Restarting") {
      break;
    } else if (is_fault(event)) {
      failure.cause = &event;
    }
  }
  return failure;
}

const TaskEvent* latest_activity(const TaskState& task) {
  for (const TaskEvent& event : std::views::reverse(task.events)) {
    if (std::ranges::count(asides, event.type) == 0) return &event;
  }
  return nullptr;
}

}  // namespace berth::why
