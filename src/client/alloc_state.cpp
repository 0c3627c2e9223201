#include "client/alloc_state.hpp"

#include <algorithm>

#include "client/task_events.hpp"

namespace berth::client {

AllocState initial_state(const Allocation& alloc, const Situation& situation) {
  AllocState state{.boot_id = situation.boot_id};
  for (const Task& task : group_of(alloc).tasks) {
    add_event(state.tasks[task.name].shown, events::received(), situation.now);
  }
  return state;
}

bool all_tasks_dead(const AllocState& state) {
  return std::ranges::all_of(state.tasks,
                             [](const auto& entry) { return entry.second.step == TaskStep::dead; });
}

bool fits(const AllocState& state, const Allocation& alloc) {
  const TaskGroup* group = alloc.job ? find_group(*alloc.job, alloc.task_group) : nullptr;
  if (group == nullptr || group->tasks.size() != state.tasks.size()) return false;
  return std::ranges::all_of(state.tasks, [&](const auto& entry) {
    return find_task(*group, entry.first) != nullptr && has_run(entry.second) != entry.second.run_id.empty();
  });
}

void finish_task(TaskRecord& task, Timestamp now) {
  task.step = TaskStep::dead;
  task.shown.state = TaskPhase::dead;
  task.shown.finished_at = now;
}

Stage stage_of(const Task& task) {
  if (!task.lifecycle) return Stage::main;
  if (task.lifecycle->hook == "prestart") return Stage::prestart;
  if (task.lifecycle->hook == "poststart") return Stage::poststart;
  return task.lifecycle->hook == "poststop" ? Stage::poststop : Stage::main;
}

bool is_sidecar(const Task& task) {
  const Stage stage = stage_of(task);
  return (stage == Stage::prestart || stage == Stage::poststart) &&
         task.lifecycle.value_or(TaskLifecycle()).sidecar;
}

}  // namespace berth::client
