#include "client/alloc_rules.hpp"

#include <algorithm>
#include <utility>

#include "client/health.hpp"
#include "client/service_rules.hpp"
#include "client/task_events.hpp"
#include "client/task_rules.hpp"

namespace berth::client {
namespace {

// The longest that a Consul which does not answer can put off a shutdown delay.
constexpr Duration withdrawal_patience = 2s;

// Tasks stop in this order, each rank once the one before it is gone.
int stop_rank(const Task& task) {
  if (task.leader) return 0;
  return is_sidecar(task) ? 2 : 1;
}

bool is_restarting(const TaskRecord& record) {
  return record.halt == Halt::restart || record.halt == Halt::unhealthy;
}

// One call of decide().
class Pass {
 public:
  Pass(const Allocation& alloc, AllocState state, const Situation& situation, Random& random)
      : alloc_(alloc),
        group_(group_of(alloc)),
        state_(std::move(state)),
        situation_(situation),
        random_(random) {}

  Decision run() && {
    notice_reboot();
    notice_stop_cause();
    if (state_.stop_cause != StopCause::none) stop_tasks();
    for (const Task& task : group_.tasks) {
      if (situation_.lease == LeaseStanding::given_up) stop_for_lease(task);
      if (record_of(task).halt != Halt::none) continue_halt(task);
      if (record_of(task).step == TaskStep::waiting) start_when_due(task);
      const bool is_held_up = record_of(task).step == TaskStep::starting && situation_.lacks_volumes;
      if (is_held_up && situation_.hindrance) note_once(task, *situation_.hindrance);
    }
    if (const auto next = watch_health(alloc_, state_, situation_)) wake_at(*next);
    return {std::move(state_), wake_at_};
  }

 private:
  TaskRecord& record_of(const Task& task) { return state_.tasks.at(task.name); }

  // The first task for which `test(task, record)` holds, or null.
  template <class Test>
  const Task* find(Test test) {
    const auto found =
        std::ranges::find_if(group_.tasks, [&](const Task& task) { return test(task, record_of(task)); });
    return found == group_.tasks.end() ? nullptr : &*found;
  }

  template <class Test>
  bool any(Test test) {
    return find(test) != nullptr;
  }

  void note(const Task& task, TaskEvent event) {
    add_event(record_of(task).shown, std::move(event), situation_.now);
  }

  void note_once(const Task& task, const TaskEvent& event) {
    const auto& noted = record_of(task).shown.events;
    if (std::ranges::count(noted, event.display_message, &TaskEvent::display_message) == 0) note(task, event);
  }

  void wake_at(Timestamp time) { wake_at_ = std::min(wake_at_.value_or(time), time); }

  // If not, the pass asks to be repeated then.
  bool has_come(Timestamp time) {
    if (situation_.now < time) wake_at(time);
    return situation_.now >= time;
  }

  Duration delay_unless_waived(Duration delay) const {
    const bool waived = situation_.abandoned || alloc_.desired_transition.no_shutdown_delay.value_or(false);
    return waived ? 0s : delay;
  }

  // Whether Consul may hold a service that is no longer on offer.
  bool has_lingering_service() const {
    std::set<std::string> lingering = situation_.in_registry;
    for (const Offer& offer : offers_of(alloc_, state_, situation_.boot_id)) {
      lingering.erase(offer.service.key);
    }
    return !lingering.empty();
  }

  // A shutdown delay counts from `since`, which this moves to the end of the withdrawal.
  void await_withdrawal(bool& withdrawing, Timestamp& since) {
    if (!withdrawing || (has_lingering_service() && !has_come(since + withdrawal_patience))) return;
    withdrawing = false;
    since = situation_.now;
  }

  // The allocation may have been replaced while the machine was off, so its tasks wait for a server's
  // word. A system job belongs on this node whatever has happened.
  void notice_reboot() {
    if (state_.boot_id == situation_.boot_id) return;
    if (any([](const Task&, const TaskRecord& record) { return has_run(record); })) return;
    state_.network.reset();
    for (auto& [name, record] : state_.tasks) {
      if (record.step == TaskStep::waiting) record.admitted = record.has_started = false;
    }
    if (situation_.confirmed || kind_of(*alloc_.job) == JobKind::system) state_.boot_id = situation_.boot_id;
  }

  void notice_stop_cause() {
    if (state_.stop_cause != StopCause::none) return;
    if (situation_.is_fenced) return begin_stop(StopCause::ordered, events::volume_revoked());
    if (is_terminal(alloc_) || situation_.abandoned) return begin_stop(StopCause::ordered, std::nullopt);
    if (const Task* failed =
            find([](const Task&, const TaskRecord& record) { return record.shown.failed; })) {
      return begin_stop(StopCause::task_failed, events::sibling_failed(failed->name));
    }
    if (any([](const Task& task, const TaskRecord& record) {
          return task.leader && record.step == TaskStep::dead;
        })) {
      return begin_stop(StopCause::leader_dead, events::leader_dead());
    }
    const bool has_work_left = any([](const Task& task, const TaskRecord& record) {
      return stage_of(task) != Stage::poststop && !is_sidecar(task) && record.step != TaskStep::dead;
    });
    if (!has_work_left) begin_stop(StopCause::main_tasks_dead, events::main_tasks_dead());
    if (has_work_left && situation_.cut_off_at && has_come(*situation_.cut_off_at))
      begin_stop(StopCause::cut_off, events::cut_off());
  }

  void begin_stop(StopCause cause, const std::optional<TaskEvent>& explanation) {
    state_.stop_cause = cause;
    state_.stopping_since = situation_.now;
    state_.withdrawing = any([](const Task&, const TaskRecord& record) { return has_run(record); });
    const Duration delay = delay_unless_waived(group_.shutdown_delay.value_or(0s));
    for (const Task& task : group_.tasks) {
      const TaskStep step = record_of(task).step;
      if (step == TaskStep::dead || stage_of(task) == Stage::poststop) continue;
      if (explanation && !record_of(task).shown.failed) note(task, *explanation);
      if (step == TaskStep::running && delay > 0s) note(task, events::waiting_for_shutdown_delay(delay));
    }
  }

  // Poststop tasks are spared, unless there is nothing to clean up after or nobody left to care.
  bool must_stop(const Task& task) const {
    if (stage_of(task) != Stage::poststop || situation_.abandoned || state_.tasks.at(task.name).shown.failed)
      return true;
    const bool never_had_its_turn = state_.stop_cause == StopCause::ordered ||
                                    state_.stop_cause == StopCause::cut_off ||
                                    awaits(alloc_, TakeoverCue::images);
    return state_.stop_cause == StopCause::state_lost || (never_had_its_turn && !state_.has_begun);
  }

  void stop_tasks() {
    await_withdrawal(state_.withdrawing, state_.stopping_since);
    const bool is_lost = state_.stop_cause == StopCause::state_lost;
    if (is_lost && situation_.held_back) return;  // Those processes may be its own.
    for (const Task& task : group_.tasks) {
      TaskRecord& record = record_of(task);
      if (!must_stop(task) || record.halt == Halt::stop) continue;
      if (record.step == TaskStep::waiting) {
        note(task, is_lost && !is_terminal(alloc_) ? events::restore_failed() : events::killed());
        finish_task(record, situation_.now);
      } else if (record.step == TaskStep::starting ||
                 (record.step == TaskStep::running && is_turn_to_stop(task))) {
        begin_halt(task);
      }
    }
  }

  bool is_turn_to_stop(const Task& task) {
    if (state_.withdrawing) return false;
    const Duration delay = delay_unless_waived(group_.shutdown_delay.value_or(0s));
    if (delay > 0s && !has_come(saturating_add(state_.stopping_since, delay))) return false;
    return !any([&](const Task& other, const TaskRecord& record) {
      return has_run(record) && must_stop(other) && stop_rank(other) < stop_rank(task);
    });
  }

  // At once, with no delay and in no order. It uses up no attempt, and the lifecycle begins again.
  void stop_for_lease(const Task& task) {
    TaskRecord& record = record_of(task);
    if (!has_run(record) || record.signal_due) return;
    note(task, events::lease_lapsed());
    record.signal_due = true;
    record.withdrawing = false;
    if (record.halt != Halt::none) return;
    record.halt = Halt::restart;
    record.halt_since = situation_.now;
    record.admitted = record.has_started = false;
  }

  void begin_halt(const Task& task) {
    TaskRecord& record = record_of(task);
    if (std::exchange(record.halt, Halt::stop) != Halt::none) return;  // Already on its way down.
    record.halt_since = situation_.now;
    const Duration delay = shutdown_delay_of(task);
    if (delay > 0s) note(task, events::waiting_for_shutdown_delay(delay));
  }

  Duration shutdown_delay_of(const Task& task) {
    return record_of(task).step == TaskStep::running ? delay_unless_waived(task.shutdown_delay) : 0s;
  }

  // A stop has waited for it already. A restart does so if it takes the group's services away.
  Duration group_delay_before_restart(const Task& task) {
    if (!is_restarting(record_of(task)) || record_of(task).step != TaskStep::running) return 0s;
    const bool is_named = std::ranges::count(group_.services, task.name, &Service::task_name) > 0;
    const bool another_serves = any([](const Task& other, const TaskRecord& record) {
      return stage_of(other) == Stage::main && is_up(record);
    });
    return is_named || !another_serves ? delay_unless_waived(group_.shutdown_delay.value_or(0s)) : 0s;
  }

  void continue_halt(const Task& task) {
    TaskRecord& record = record_of(task);
    await_withdrawal(record.withdrawing, record.halt_since);
    if (record.withdrawing) return;
    const Timestamp due = saturating_add(saturating_add(record.halt_since, group_delay_before_restart(task)),
                                         shutdown_delay_of(task));
    if (record.signal_due || (due > record.halt_since && !has_come(due))) return;
    record.signal_due = true;
    if (record.halt == Halt::stop)
      note(task, events::killing(kill_timeout_of(task, situation_.max_kill_timeout)));
  }

  bool is_turn_to_start(const Task& task) {
    const Stage stage = stage_of(task);
    return !any([&](const Task& other, const TaskRecord& record) {
      // A restart of all tasks begins once the last of the old runs is gone.
      if (is_restarting(record) && !record.admitted) return true;
      if (stage_of(other) >= stage) return false;
      if (stage == Stage::poststop) return record.step != TaskStep::dead;
      if (stage_of(other) == Stage::prestart && !is_sidecar(other)) return record.step != TaskStep::dead;
      return !record.has_started;
    });
  }

  void start_when_due(const Task& task) {
    TaskRecord& record = record_of(task);
    if (situation_.hindrance && state_.stop_cause != StopCause::state_lost)
      note_once(task, *situation_.hindrance);
    if (situation_.held_back || situation_.lacks_volumes || state_.boot_id != situation_.boot_id) return;
    if (awaits(alloc_, TakeoverCue::images) || situation_.lease != LeaseStanding::held) return;
    if (!record.admitted && !is_turn_to_start(task)) return;
    record.admitted = true;
    if (!has_come(record.start_after)) return;

    if (record.interval_start == Timestamp()) {
      record.interval_start = situation_.now;
      note(task, events::building_directory());
    }
    record.step = TaskStep::starting;
    record.run_id = random_.uuid();
    record.run_boot_id = situation_.boot_id;
    record.run_is_watched = situation_.is_watched;
    state_.has_begun = true;
  }

  const Allocation& alloc_;
  const TaskGroup& group_;
  AllocState state_;
  const Situation& situation_;
  Random& random_;
  std::optional<Timestamp> wake_at_;
};

AllocState restart_all(const Allocation& alloc, AllocState state, Timestamp now) {
  for (const Task& task : group_of(alloc).tasks) {
    if (stage_of(task) == Stage::poststop) continue;
    TaskRecord& record = state.tasks.at(task.name);
    ask_to_restart(record, "An operator asked for all tasks to restart", now);
    record.admitted = record.has_started = false;
    record.start_after = {};
    if (record.step != TaskStep::dead) continue;
    record.step = TaskStep::waiting;
    record.shown.state = TaskPhase::pending;
    record.shown.finished_at.reset();
    record.shown.last_restart = now;
    ++record.shown.restarts;
  }
  return state;
}

std::pair<ClientStatus, const char*> status_of(const AllocState& state) {
  const auto any = [&](auto test) {
    return std::ranges::any_of(state.tasks, [&](const auto& entry) { return test(entry.second.shown); });
  };
  if (all_tasks_dead(state)) {
    // Its work is not done, and it has not failed.
    if (state.stop_cause == StopCause::cut_off)
      return {ClientStatus::lost, "Its node stopped it while no server answered"};
    if (any([](const TaskState& task) { return task.failed; }))
      return {ClientStatus::failed, "A task has failed"};
    return {ClientStatus::complete, "All tasks have ended"};
  }
  if (any([](const TaskState& task) { return task.state != TaskPhase::pending; })) {
    return {ClientStatus::running, "Tasks are running"};
  }
  return {ClientStatus::pending, "No task is running yet"};
}

}  // namespace

Decision decide(const Allocation& alloc, AllocState state, const Situation& situation, Random& random) {
  return Pass(alloc, std::move(state), situation, random).run();
}

std::vector<Action> actions_for(const AllocState& state, const AllocState& saved, bool storage_fails) {
  std::vector<Action> actions;
  for (const auto& [name, record] : state.tasks) {
    const auto durable = saved.tasks.find(name);
    if (!has_run(record) || durable == saved.tasks.end() || durable->second.run_id != record.run_id) continue;
    if (record.step == TaskStep::starting) actions.push_back({Action::Kind::launch, name});
    if (record.step == TaskStep::starting && record.signal_due)
      actions.push_back({Action::Kind::cancel, name});
    if (record.signal_due && (durable->second.signal_due || storage_fails)) {
      actions.push_back({Action::Kind::stop, name});
    }
  }
  return actions;
}

Result<std::vector<std::string>> running_tasks(const AllocState& state, const std::string& task) {
  std::vector<std::string> all;
  std::vector<std::string> running;
  for (const auto& [name, record] : state.tasks) {
    all.push_back(name);
    if (record.step == TaskStep::running && (task.empty() || task == name)) running.push_back(name);
  }
  if (!running.empty()) return running;
  if (task.empty()) return make_error(ErrorKind::conflict, "none of the allocation's tasks is running");
  if (state.tasks.contains(task))
    return make_error(ErrorKind::conflict, "the task {} is not running", quote(task));
  return not_found("the allocation has no task {}; it has {}", quote(task), join(all, ", "));
}

Result<AllocState> request_restart(const Allocation& alloc, AllocState state, const std::string& task,
                                   bool all_tasks, Timestamp now) {
  if (all_tasks && !task.empty()) return invalid("name one task or ask for all tasks, not both");
  if (state.stop_cause != StopCause::none) {
    return make_error(ErrorKind::conflict, "the allocation {}",
                      all_tasks_dead(state) ? "has ended" : "is stopping");
  }
  if (all_tasks) return restart_all(alloc, std::move(state), now);

  const Result<std::vector<std::string>> names = running_tasks(state, task);
  if (!names) return names.error();
  for (const std::string& name : *names) {
    ask_to_restart(state.tasks.at(name), "An operator asked for a restart", now);
  }
  return state;
}

protocol::AllocReport report_of(const std::string& alloc_id, const AllocState& state) {
  const auto [status, description] = status_of(state);
  protocol::AllocReport report{
      .id = alloc_id,
      .client_status = status,
      .client_description = description,
      .network_status = state.network,
      .has_images = std::ranges::count(state.milestones, images_milestone) > 0,
      .deployment_id = state.health.deployment_id,
      .healthy = state.health.healthy,
  };
  for (const auto& [name, record] : state.tasks) {
    report.task_states[name] = record.shown;
  }
  return report;
}

}  // namespace berth::client
