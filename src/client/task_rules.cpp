#include "client/task_rules.hpp"

#include <algorithm>
#include <csignal>
#include <utility>

#include "client/task_events.hpp"
#include "model/signals.hpp"

namespace berth::client {
namespace {

using drivers::RunEnd;

constexpr Duration default_kill_timeout = 5s;

enum class Verdict : uint8_t { succeeded, failed, hopeless, interrupted, not_tried };

bool is_meant_to_finish(const TaskMoment& moment) {
  if (stage_of(moment.task) == Stage::main) return runs_to_completion(*moment.alloc.job);
  return !is_sidecar(moment.task);
}

void restart_after(TaskRecord& record, Duration delay, const std::string& reason, Timestamp now) {
  record.step = TaskStep::waiting;
  record.start_after = delay > 0s ? saturating_add(now, delay) : Timestamp();
  record.shown.state = TaskPhase::pending;
  record.shown.last_restart = now;
  ++record.shown.restarts;
  add_event(record.shown, events::restarting(reason, delay), now);
}

void give_up(TaskRecord& record, const std::string& reason, Timestamp now) {
  add_event(record.shown, events::not_restarting(reason), now);
  finish_task(record, now);
}

// Up to a quarter longer, so that tasks which failed together do not return together.
Duration with_jitter(Duration delay, Random& random) {
  if (delay <= 0s) return 0s;
  const auto room = static_cast<uint64_t>(std::min(delay / 4, Duration::max() - delay).count());
  return delay + Duration(random.below(room + 1));
}

void apply_restart_policy(TaskRecord& record, const TaskMoment& moment, Random& random) {
  const RestartPolicy policy = moment.task.restart_policy.value_or(RestartPolicy());
  const Duration interval = policy.interval.value_or(0s);
  const int allowed = policy.attempts.value_or(0);
  const Timestamp now = moment.situation.now;
  if (now > saturating_add(record.interval_start, interval)) {
    record.interval_start = now;
    record.attempts = 0;
  }

  if (record.attempts < allowed) {
    ++record.attempts;
    const std::string reason =
        fmt::format("Attempt {} of {} under the restart policy", record.attempts, allowed);
    return restart_after(record, with_jitter(policy.delay.value_or(0s), random), reason, now);
  }
  const std::string used_up = fmt::format("The restart policy allows {} in {}", count_of(allowed, "attempt"),
                                          format_duration(interval));
  if (policy.mode != "delay") return give_up(record, used_up + ", and its mode is \"fail\"", now);
  restart_after(record, saturating_add(record.interval_start, interval) - now, used_up, now);
}

TaskRecord conclude(TaskRecord record, Verdict verdict, const TaskMoment& moment, Random& random) {
  const Timestamp now = moment.situation.now;
  const Halt halt = std::exchange(record.halt, Halt::none);
  const bool was_signalled = std::exchange(record.signal_due, false);
  record.halt_since = {};
  record.withdrawing = false;
  record.run_id.clear();
  record.run_boot_id.clear();
  record.run_is_watched = false;
  record.own_network.reset();

  if (halt == Halt::stop || (moment.alloc_is_stopping && stage_of(moment.task) != Stage::poststop)) {
    if (was_signalled) add_event(record.shown, events::killed(), now);
    finish_task(record, now);
  } else if (verdict == Verdict::not_tried) {
    record.step = TaskStep::waiting;
  } else if (halt == Halt::restart) {
    const bool lacks_lease = moment.situation.lease != LeaseStanding::held;
    restart_after(record, 0s, lacks_lease ? "It waits for the node's lease" : "A restart was requested", now);
  } else if (verdict == Verdict::interrupted) {
    restart_after(record, 0s, "The node has rebooted", now);
  } else if (verdict == Verdict::hopeless) {
    give_up(record, "Another attempt would fail in the same way", now);
  } else if (verdict == Verdict::succeeded && halt == Halt::none && is_meant_to_finish(moment)) {
    finish_task(record, now);
  } else {
    apply_restart_policy(record, moment, random);
  }
  return record;
}

// A machine that shuts down in good order signals its processes first. That is no fault of the task,
// even if it handles the signal: a service may then exit with any code, and shells and Java give 143.
bool ended_by_reboot(const TaskRecord& record, const RunEnd& end, const TaskMoment& moment) {
  constexpr int terminated_exit_code = 128 + SIGTERM;
  if (record.run_boot_id == moment.situation.boot_id) return false;
  if (end.kind != RunEnd::Kind::exited) return end.kind != RunEnd::Kind::failed_to_start;
  return !is_meant_to_finish(moment) || end.signal == SIGTERM || end.signal == SIGKILL ||
         end.exit_code == terminated_exit_code;
}

}  // namespace

TaskRecord after_start(TaskRecord record, Timestamp started_at) {
  if (record.step != TaskStep::starting) return record;
  record.step = TaskStep::running;
  record.has_started = record.admitted;  // Not if the order has begun again meanwhile.
  record.shown.state = TaskPhase::running;
  record.shown.started_at = started_at;
  add_event(record.shown, events::started(), started_at);
  return record;
}

TaskRecord after_end(TaskRecord record, const RunEnd& end, const TaskMoment& moment, Random& random) {
  const Timestamp now = moment.situation.now;
  Verdict verdict = Verdict::failed;
  if (end.kind == RunEnd::Kind::never_launched && record.step == TaskStep::starting) {
    verdict = Verdict::not_tried;
  } else if (ended_by_reboot(record, end, moment)) {
    if (end.kind == RunEnd::Kind::exited) {
      add_event(record.shown, events::exited(end.exit_code, end.signal, end.out_of_memory), end.time);
    }
    verdict = Verdict::interrupted;
  } else if (end.kind == RunEnd::Kind::exited) {
    add_event(record.shown, events::exited(end.exit_code, end.signal, end.out_of_memory), end.time);
    if (end.exit_code == 0) verdict = Verdict::succeeded;
  } else if (end.kind == RunEnd::Kind::failed_to_start) {
    add_event(record.shown, events::driver_failure(end.problem), now);
    if (!end.may_heal) verdict = Verdict::hopeless;
  } else {
    const bool has_reason = end.kind == RunEnd::Kind::vanished;
    add_event(record.shown, events::vanished(has_reason ? end.problem : "the record of the run is missing"),
              now);
  }
  return conclude(std::move(record), verdict, moment, random);
}

TaskRecord after_setup_failure(TaskRecord record, const Error& error, TaskEvent event,
                               const TaskMoment& moment, Random& random) {
  add_event(record.shown, std::move(event), moment.situation.now);
  const Verdict verdict = error.kind == ErrorKind::invalid ? Verdict::hopeless : Verdict::failed;
  return conclude(std::move(record), verdict, moment, random);
}

TaskRecord after_failed_check(TaskRecord record, TaskEvent event, Timestamp now) {
  if (record.step != TaskStep::running || record.halt != Halt::none) return record;
  add_event(record.shown, std::move(event), now);
  record.halt = Halt::unhealthy;
  record.halt_since = now;
  record.withdrawing = true;
  return record;
}

void ask_to_restart(TaskRecord& record, const std::string& reason, Timestamp now) {
  add_event(record.shown, events::restart_signaled(reason), now);
  if (!has_run(record) || record.halt != Halt::none) return;
  record.halt = Halt::restart;
  record.halt_since = now;
  record.withdrawing = true;
}

int kill_signal_of(const Task& task) {
  return parse_signal(task.kill_signal).value_or(SIGINT);
}

Duration kill_timeout_of(const Task& task, Duration max_kill_timeout) {
  return std::max<Duration>(std::min(task.kill_timeout.value_or(default_kill_timeout), max_kill_timeout), 0s);
}

}  // namespace berth::client
