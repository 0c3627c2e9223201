#include "client/health.hpp"

#include <algorithm>

#include "client/task_events.hpp"

namespace berth::client {
namespace {

// Since when the task has been as it should be, or nothing if it is not.
std::optional<Timestamp> sound_since(const Task& task, const TaskRecord& record) {
  const Stage stage = stage_of(task);
  const bool is_one_off = stage != Stage::main && !is_sidecar(task);
  if (stage == Stage::poststop || (is_one_off && record.step == TaskStep::dead)) return Timestamp();
  if (record.step != TaskStep::running || record.halt != Halt::none) return std::nullopt;
  return record.shown.started_at;
}

// When all tasks will have run for min_healthy_time, or nothing if one is not running.
std::optional<Timestamp> healthy_at(const TaskGroup& group, const AllocState& state, Duration min_time) {
  Timestamp latest = state.health.since;
  for (const Task& task : group.tasks) {
    const std::optional<Timestamp> since = sound_since(task, state.tasks.at(task.name));
    if (!since) return std::nullopt;
    latest = std::max(latest, *since);
  }
  return saturating_add(latest, min_time);
}

void name_the_late(const TaskGroup& group, AllocState& state, Duration min_time, Duration deadline,
                   Timestamp now) {
  const std::string why =
      fmt::format("The task had not run for min_healthy_time ({}) by healthy_deadline ({})",
                  format_duration(min_time), format_duration(deadline));
  for (const Task& task : group.tasks) {
    TaskRecord& record = state.tasks.at(task.name);
    const std::optional<Timestamp> since = sound_since(task, record);
    if (!since || saturating_add(*since, min_time) > now)
      add_event(record.shown, events::unhealthy(why), now);
  }
}

struct Terms {
  Duration min_healthy_time;
  Duration healthy_deadline;
};

// Nothing if the allocation is not to be judged here.
std::optional<Terms> terms_for(const Allocation& alloc) {
  const auto terms_of = [](const auto& block) {
    return Terms{block.min_healthy_time.value_or(0s), block.healthy_deadline.value_or(Duration::max())};
  };
  const TaskGroup& group = group_of(alloc);
  if (alloc.deployment_id.empty())
    return group.migrate ? std::optional(terms_of(*group.migrate)) : std::nullopt;
  if (!group.update || group.update->health_check == "manual") return std::nullopt;
  return terms_of(*group.update);
}

}  // namespace

std::optional<Timestamp> watch_health(const Allocation& alloc, AllocState& state, Timestamp now) {
  HealthWatch& watch = state.health;
  const std::optional<Terms> terms = terms_for(alloc);
  if (watch.deployment_id != alloc.deployment_id || (terms && watch.since == Timestamp())) {
    watch = {.deployment_id = alloc.deployment_id, .since = now};
  }
  if (!terms || watch.healthy) return std::nullopt;
  if (std::ranges::any_of(state.tasks, [](const auto& entry) { return entry.second.shown.failed; })) {
    watch.healthy = false;
    return std::nullopt;
  }
  if (state.stop_cause != StopCause::none) return std::nullopt;

  const TaskGroup& group = group_of(alloc);
  const auto [min_time, allowed] = *terms;
  const Timestamp deadline = saturating_add(watch.since, allowed);
  const std::optional<Timestamp> due = healthy_at(group, state, min_time);
  const bool is_in_time = due && *due <= deadline;
  if (const Timestamp next = is_in_time ? *due : deadline; now < next) return next;

  watch.healthy = is_in_time;
  if (!is_in_time) name_the_late(group, state, min_time, allowed, now);
  return std::nullopt;
}

}  // namespace berth::client
