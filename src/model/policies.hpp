#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/time.hpp"

namespace berth {

// What a node does when a task exits.
struct RestartPolicy {
  std::optional<Duration> interval;
  std::optional<int> attempts;
  std::optional<Duration> delay;
  std::optional<std::string> mode;  // "fail" or "delay".
  std::optional<bool> render_templates;
  bool operator==(const RestartPolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(RestartPolicy, (), (interval, attempts, delay, mode, render_templates))

// What the servers do when an allocation fails.
struct ReschedulePolicy {
  std::optional<int> attempts;
  std::optional<Duration> interval;
  std::optional<Duration> delay;
  std::optional<std::string> delay_function;  // "constant", "exponential" or "fibonacci".
  std::optional<Duration> max_delay;
  std::optional<bool> unlimited;
  bool operator==(const ReschedulePolicy&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReschedulePolicy, (), (attempts, interval, delay, delay_function, max_delay, unlimited))

// How a new version replaces the old.
struct UpdateStrategy {
  std::optional<Duration> stagger;
  std::optional<int> max_parallel;          // Zero turns deployments off.
  std::optional<std::string> health_check;  // "checks", "task_states" or "manual".
  std::optional<Duration> min_healthy_time;
  std::optional<Duration> healthy_deadline;
  std::optional<Duration> progress_deadline;
  std::optional<int> canary;
  std::optional<bool> auto_revert;
  std::optional<bool> auto_promote;
  std::optional<bool> pull_first;  // Berth's own. Unset counts as true.
  bool operator==(const UpdateStrategy&) const = default;
};
BOOST_DESCRIBE_STRUCT(UpdateStrategy, (),
                      (stagger, max_parallel, health_check, min_healthy_time, healthy_deadline,
                       progress_deadline, canary, auto_revert, auto_promote, pull_first))
BERTH_FIELD(UpdateStrategy, pull_first, .omit_empty = true)

// How allocations leave a draining node.
struct MigrateStrategy {
  std::optional<int> max_parallel;
  std::optional<std::string> health_check;
  std::optional<Duration> min_healthy_time;
  std::optional<Duration> healthy_deadline;
  std::optional<bool> surge;  // Berth's own: the replacement is healthy before the old allocation stops.
  bool operator==(const MigrateStrategy&) const = default;
};
BOOST_DESCRIBE_STRUCT(MigrateStrategy, (),
                      (max_parallel, health_check, min_healthy_time, healthy_deadline, surge))
BERTH_FIELD(MigrateStrategy, surge, .omit_empty = true)

// What happens to allocations on a node that has gone silent.
struct DisconnectStrategy {
  std::optional<Duration> lost_after;
  std::optional<Duration> stop_on_client_after;
  std::optional<bool> replace;
  std::optional<std::string> reconcile;
  bool operator==(const DisconnectStrategy&) const = default;
};
BOOST_DESCRIBE_STRUCT(DisconnectStrategy, (), (lost_after, stop_on_client_after, replace, reconcile))

}  // namespace berth
