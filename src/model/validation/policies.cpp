#include "model/policies.hpp"

#include <algorithm>
#include <utility>

#include "model/takeover_rules.hpp"
#include "model/validation/checks.hpp"

namespace berth::validation {
namespace {

constexpr Duration min_restart_interval = 5s;
constexpr Duration min_reschedule_delay = 5s;
constexpr Duration min_reschedule_interval = 15s;

// Whether count * length is at most `limit`, without overflow. `length` is positive.
bool fits(int64_t count, Duration length, Duration limit) {
  return count <= limit / length;
}

// Whether the policy's attempts can all be made within its interval, judged no more strictly than by
// Nomad. A growing delay only has to reach its last value in time, and attempts that are held at
// max_delay count against an exponential one alone.
bool attempts_fit(const ReschedulePolicy& policy) {
  if (policy.delay_function == "constant") return fits(*policy.attempts, *policy.delay, *policy.interval);
  const bool doubles = policy.delay_function == "exponential";
  Duration previous = 0s;
  Duration delay = *policy.delay;
  for (int attempt = 1; attempt < *policy.attempts && delay <= *policy.interval; ++attempt) {
    const Duration growth = doubles ? delay : previous;
    if (growth > *policy.max_delay - delay) {
      return !doubles || fits(*policy.attempts - attempt, *policy.max_delay, *policy.interval - delay);
    }
    previous = std::exchange(delay, delay + growth);
  }
  return delay <= *policy.interval;
}

bool check_reschedule_delays(const Report& report, const ReschedulePolicy& policy) {
  const bool delay_ok = report.at_least("delay", *policy.delay, min_reschedule_delay);
  if (!report.one_of("delay_function", *policy.delay_function, {"constant", "exponential", "fibonacci"})) {
    return false;
  }
  if (policy.delay_function == "constant") return delay_ok;
  return report.at_least("max_delay", *policy.max_delay, std::max(*policy.delay, min_reschedule_delay)) &&
         delay_ok;
}

void check_reschedule(const Report& report, const ReschedulePolicy& policy) {
  report.leniently().at_least("attempts", *policy.attempts, 0);
  if (*policy.attempts <= 0 && !*policy.unlimited) return;
  const bool delays_ok = check_reschedule_delays(report, policy);
  if (*policy.unlimited) {
    if (*policy.attempts > 0) {
      report.error("attempts", "attempts sets a limit, but unlimited is true",
                   "set unlimited = false and an interval, or remove attempts");
    }
    return;
  }
  if (report.at_least("interval", *policy.interval, min_reschedule_interval) && delays_ok &&
      !attempts_fit(policy)) {
    report.error("attempts",
                 fmt::format("{} attempts with {} delays from {} do not fit in an interval of {}",
                             *policy.attempts, *policy.delay_function, format_duration(*policy.delay),
                             format_duration(*policy.interval)),
                 "lengthen the interval, or lower attempts or delay");
  }
}

void require_shorter(const Report& report, const char* field, Duration value, const char* other,
                     Duration limit) {
  if (value < limit) return;
  report.error(field, fmt::format("{} ({}) must be shorter than {} ({})", field, format_duration(value),
                                  other, format_duration(limit)));
}

void check_update(const Report& report, const UpdateStrategy& update, const TaskGroup& group,
                  const Job& job) {
  report.one_of("health_check", *update.health_check, {"checks", "task_states", "manual"});
  report.at_least("max_parallel", *update.max_parallel, 0);
  report.at_least("canary", *update.canary, 0);
  constexpr int64_t most_spare_canaries = 100;
  if (runs_on_every_node(job)) {
    if (*update.canary > 100)
      report.warn("canary", "a system job's canary is a percentage, so this means 100");
  } else if (*update.canary > *group.count + most_spare_canaries && *group.count >= 0) {
    report.error("canary", fmt::format("canary can be at most {} more than count", most_spare_canaries));
  }
  report.positive("stagger", *update.stagger);
  report.at_least("min_healthy_time", *update.min_healthy_time, 0s);
  report.at_least("progress_deadline", *update.progress_deadline, 0s);
  if (report.positive("healthy_deadline", *update.healthy_deadline)) {
    require_shorter(report, "min_healthy_time", *update.min_healthy_time, "healthy_deadline",
                    *update.healthy_deadline);
  }
  if (*update.progress_deadline > 0s) {
    require_shorter(report, "healthy_deadline", *update.healthy_deadline, "progress_deadline",
                    *update.progress_deadline);
  }
  if (*update.auto_promote && *update.canary == 0) {
    report.error("auto_promote", "auto_promote has no canaries to promote", "set canary to 1 or more");
  }
  if (*group.count > 1 && *update.max_parallel > *group.count && !group.scaling) {
    report.warn(
        "max_parallel",
        fmt::format("max_parallel ({}) is above count ({}), so an update replaces every allocation at once",
                    *update.max_parallel, *group.count));
  }
}

void check_migrate(const Report& report, const MigrateStrategy& migrate, const TaskGroup& group) {
  report.at_least("max_parallel", *migrate.max_parallel, 0);
  if (*migrate.max_parallel > 0 || !migrate.health_check->empty()) {
    report.one_of("health_check", *migrate.health_check, {"checks", "task_states"});
  }
  if (report.at_least("min_healthy_time", *migrate.min_healthy_time, 0s)) {
    report.at_least("healthy_deadline", *migrate.healthy_deadline, *migrate.min_healthy_time);
  }
  if (migrate.surge.value_or(false) && !surges(group)) {
    report.warn("surge", fmt::format("surge has no effect, since {}", obstacle_to_surge(group)),
                "a drain stops the old allocation first");
  }
}

void check_disconnect(const Report& report, const DisconnectStrategy& disconnect, const Job& job) {
  report.at_least("lost_after", *disconnect.lost_after, 0s);
  report.one_of("reconcile", *disconnect.reconcile,
                {"", "best_score", "keep_original", "keep_replacement", "longest_running"});
  if (!disconnect.stop_on_client_after) return;
  report.at_least("stop_on_client_after", *disconnect.stop_on_client_after, 0s);
  if (runs_on_every_node(job)) {
    report.error("stop_on_client_after", "stop_on_client_after is for service and batch jobs only");
  }
  if (*disconnect.lost_after != 0s)
    report.error("lost_after", "set lost_after or stop_on_client_after, not both");
}

void check_older_disconnect(const Report& report, const TaskGroup& group, const Job& job) {
  const Duration lost_after = group.max_client_disconnect.value_or(0s);
  const Duration stop_after = group.stop_after_client_disconnect.value_or(0s);
  report.at_least("max_client_disconnect", lost_after, 0s);
  report.at_least("stop_after_client_disconnect", stop_after, 0s);
  const DisconnectStrategy block = group.disconnect.value_or(DisconnectStrategy());
  if (lost_after > 0s && (stop_after > 0s || block.stop_on_client_after > 0s)) {
    report.error("max_client_disconnect",
                 "max_client_disconnect waits for tasks that this group has its client stop",
                 "keep one of the two");
  } else if (stop_after > 0s && block.lost_after > 0s) {
    report.error("stop_after_client_disconnect", "set lost_after or stop_after_client_disconnect, not both");
  } else if (stop_after > 0s && runs_on_every_node(job)) {
    report.warn("stop_after_client_disconnect",
                "stop_after_client_disconnect is ignored, since it is for service and batch jobs only");
  }
}

void check_group_scaling(const Report& report, const ScalingPolicy& policy, int count) {
  report.one_of("type", policy.type, {"horizontal"});
  check_scaling_limits(report, policy);
  if (policy.max && *policy.min <= *policy.max && (count < *policy.min || count > *policy.max)) {
    report.error("", fmt::format("the group's count ({}) must be between min ({}) and max ({})", count,
                                 *policy.min, *policy.max));
  }
}

// Reports a block that the job's type has no use for.
bool is_allowed(const Report& block, bool allowed, const Job& job) {
  if (!allowed) block.error("", fmt::format("a {} job does not take this block", to_string(kind_of(job))));
  return allowed;
}

}  // namespace

void check_restart(const Report& report, const RestartPolicy& policy) {
  const Report block = report.in("restart_policy", "restart");
  block.one_of("mode", *policy.mode, {"fail", "delay"});
  block.leniently().at_least("attempts", *policy.attempts, 0);
  block.leniently().at_least("delay", *policy.delay, 0s);
  if (*policy.attempts == 0 && policy.mode == "delay") {
    block.error("attempts", "mode \"delay\" needs at least one attempt",
                "use mode = \"fail\" never to restart");
  }
  if (block.at_least("interval", *policy.interval, min_restart_interval) && *policy.delay > 0s &&
      !fits(*policy.attempts, *policy.delay, *policy.interval)) {
    block.error(
        "attempts",
        fmt::format("{} attempts with a delay of {} do not fit in an interval of {}", *policy.attempts,
                    format_duration(*policy.delay), format_duration(*policy.interval)),
        "lengthen the interval, or lower attempts or delay");
  }
}

void check_scaling_limits(const Report& report, const ScalingPolicy& policy) {
  report.at_least("min", *policy.min, 0);
  if (policy.max) {
    report.at_least("max", *policy.max, *policy.min);
  } else {
    report.require("max", "");
  }
}

void check_group_policies(const Report& report, const TaskGroup& group, const Job& job) {
  check_restart(report, *group.restart_policy);
  if (group.reschedule_policy) {
    const Report block = report.in("reschedule_policy", "reschedule");
    if (is_allowed(block, !runs_on_every_node(job), job)) check_reschedule(block, *group.reschedule_policy);
  }
  if (group.update) {
    const Report block = report.in("update", "update");
    if (is_allowed(block, !runs_to_completion(job), job)) check_update(block, *group.update, group, job);
  }
  if (group.migrate) {
    const Report block = report.in("migrate", "migrate");
    if (is_allowed(block, kind_of(job) == JobKind::service, job)) check_migrate(block, *group.migrate, group);
  }
  if (group.disconnect) check_disconnect(report.in("disconnect", "disconnect"), *group.disconnect, job);
  check_older_disconnect(report, group, job);
  if (group.scaling) check_group_scaling(report.in("scaling", "scaling"), *group.scaling, *group.count);
}

}  // namespace berth::validation
