#include "scheduler/reschedule.hpp"

#include <algorithm>
#include <span>
#include <utility>

#include "model/plugin_tasks.hpp"

namespace berth::scheduler {
namespace {

// Enough to work out the next delay, and to steer clear of the latest nodes.
constexpr size_t events_always_kept = 5;

using Events = std::span<const RescheduleEvent>;

const ReschedulePolicy& policy_of(const Allocation& alloc) {
  // System jobs cannot have a policy, yet must not be started again in a tight loop.
  static const ReschedulePolicy for_system_jobs{.attempts = 0,
                                                .interval = 0s,
                                                .delay = 30s,
                                                .delay_function = "exponential",
                                                .max_delay = 1h,
                                                .unlimited = true};
  // Volumes wait for these.
  static const ReschedulePolicy for_system_plugins{.attempts = 0,
                                                   .interval = 0s,
                                                   .delay = 5s,
                                                   .delay_function = "exponential",
                                                   .max_delay = 1min,
                                                   .unlimited = true};
  if (!runs_on_every_node(*alloc.job)) return *group_of(alloc).reschedule_policy;
  return runs_plugin(alloc) ? for_system_plugins : for_system_jobs;
}

Events events_of(const Allocation& alloc) {
  return alloc.reschedule_tracker ? Events(alloc.reschedule_tracker->events) : Events();
}

// By the client's clock, but within the allocation's life by the server's. A client whose clock is
// behind would otherwise have its failures replaced with no delay at all.
Timestamp failure_time(const Allocation& alloc) {
  Timestamp last_finish;
  if (alloc.task_states) {
    for (const auto& [name, task] : *alloc.task_states) {
      last_finish = std::max(last_finish, task.finished_at.value_or(Timestamp()));
    }
  }
  if (last_finish == Timestamp()) return alloc.modify_time;
  return std::min(std::max(last_finish, alloc.create_time), alloc.modify_time);
}

Duration saturating_sum(Duration left, Duration right) {
  return left > Duration::max() - right ? Duration::max() : left + right;
}

Duration grown_delay(const ReschedulePolicy& policy, Events events) {
  const Duration last = events.back().delay;
  if (policy.delay_function == "exponential") return saturating_sum(last, last);
  // A fall in the delay means that the series began afresh.
  const Duration before_last = events.size() > 1 ? events[events.size() - 2].delay : 0s;
  return before_last > last ? last : saturating_sum(last, before_last);
}

Duration next_delay(const Allocation& failed) {
  const ReschedulePolicy& policy = policy_of(failed);
  const Events events = events_of(failed);
  if (events.empty() || policy.delay_function == "constant") return *policy.delay;

  const Duration delay = std::max(grown_delay(policy, events), *policy.delay);
  if (*policy.max_delay <= 0s || delay <= *policy.max_delay) return delay;
  const bool had_recovered = failure_time(failed) - events.back().reschedule_time > *policy.max_delay;
  return had_recovered ? *policy.delay : *policy.max_delay;
}

size_t attempts_within_interval(Events events, const ReschedulePolicy& policy, Timestamp end) {
  return std::ranges::count_if(
      events, [&](const RescheduleEvent& event) { return end - event.reschedule_time < *policy.interval; });
}

}  // namespace

std::optional<Timestamp> reschedule_time(const Allocation& failed) {
  const ReschedulePolicy& policy = policy_of(failed);
  const Timestamp failed_at = failure_time(failed);
  const size_t attempts = attempts_within_interval(events_of(failed), policy, failed_at);
  if (!*policy.unlimited && std::cmp_greater_equal(attempts, *policy.attempts)) return std::nullopt;
  return saturating_add(failed_at, next_delay(failed));
}

RescheduleTracker tracker_after(const Allocation& failed, Timestamp now) {
  const ReschedulePolicy& policy = policy_of(failed);
  const Events events = events_of(failed);
  size_t kept = events_always_kept;
  if (!*policy.unlimited) {
    kept = std::max(kept, std::min<size_t>(attempts_within_interval(events, policy, now), *policy.attempts));
  }
  const Events latest = events.last(std::min(kept, events.size()));
  RescheduleTracker tracker{.events = {latest.begin(), latest.end()}, .last_reschedule = "ok"};
  tracker.events.push_back({now, failed.id, failed.node_id, next_delay(failed)});
  return tracker;
}

}  // namespace berth::scheduler
