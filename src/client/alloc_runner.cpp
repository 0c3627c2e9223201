#include "client/alloc_runner.hpp"

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "client/plugin_host.hpp"
#include "client/task_events.hpp"

namespace berth::client {
namespace {

// Deadlines are in wall time, so that they survive the agent. This bounds the harm of a clock that is set.
constexpr Duration max_sleep = 1min;

}  // namespace

AllocRunner::AllocRunner(Surroundings surroundings, LocalStore& store, Owner& owner, Ref<Allocation> alloc,
                         AllocState state)
    : surroundings_(surroundings),
      store_(store),
      owner_(owner),
      alloc_(std::move(alloc)),
      state_(share(std::move(state))),
      saved_(share(AllocState())) {}

void AllocRunner::resume() {
  saved_ = state_;
  for (const auto& [name, record] : state_->tasks) {
    if (!has_run(record)) continue;
    TaskRun& run = add_run(name);
    run.adopt(task_named(name));
    if (record.run_boot_id == surroundings_.dependencies.boot_id) run.open_task_api(alloc_->id, name);
  }
  supplies_.follow(alloc_);
  services_.resume(alloc_, *state_);
  report();
}

void AllocRunner::update(Allocation alloc) {
  if (alloc.alloc_modify_index == alloc_->alloc_modify_index && alloc.modify_index == alloc_->modify_index)
    return;
  if (!fits(*state_, alloc)) {
    log::warn("client: an update of allocation {} changes its tasks; keeping the job as it was",
              short_id(alloc.id));
    alloc.task_group = alloc_->task_group;
    link_job(alloc, alloc_->job);
  }
  alloc_ = store_.save_allocation(std::move(alloc));
}

Status AllocRunner::signal(const std::string& task, int number, const std::string& signal_name) {
  const Result<std::vector<std::string>> names = running_tasks(*state_, task);
  if (!names) return names.error();
  AllocState state = *state_;
  for (const std::string& name : *names) {
    runs_.at(name)->signal(number);
    add_event(state.tasks.at(name).shown, events::signaling(signal_name),
              surroundings_.executor().wall_time());
  }
  proceed_from(std::move(state));
  return {};
}

Status AllocRunner::restart(const std::string& task, bool all_tasks) {
  if (!store_.condition()) {
    return make_error(ErrorKind::unavailable,
                      "the node cannot save its state, so the task could not start again: {}",
                      store_.condition().error().message);
  }
  Result<AllocState> state =
      request_restart(*alloc_, *state_, task, all_tasks, surroundings_.executor().wall_time());
  if (!state) return state.error();
  proceed_from(*std::move(state));
  return {};
}

void AllocRunner::await_restart(bool no_shutdown_delay, std::function<void()> done) {
  awaiting_restart_.push_back(std::move(done));
  AllocState state = *state_;
  for (auto& [name, record] : state.tasks) {
    if (no_shutdown_delay && record.halt == Halt::restart) record.signal_due = true;
  }
  proceed_from(std::move(state));
}

void AllocRunner::answer_restarts() {
  if (std::ranges::any_of(state_->tasks, [](const auto& task) { return task.second.halt == Halt::restart; }))
    return;
  for (auto& done : std::exchange(awaiting_restart_, {})) {
    surroundings_.executor().post(std::move(done));
  }
}

Result<drivers::Run*> AllocRunner::run_of(const std::string& task) const {
  if (task.empty()) return invalid("no task is named");
  if (const auto running = running_tasks(*state_, task); !running) return running.error();
  drivers::Run* const run = runs_.at(task)->driver_run();
  if (run == nullptr) return failure("this agent lacks the driver of the task {}", quote(task));
  return run;
}

void AllocRunner::kill_runs() {
  for (const auto& [name, run] : runs_) {
    run->kill();
  }
}

const Task& AllocRunner::task_named(const std::string& name) const {
  const Task* task = find_task(group_of(*alloc_), name);
  BERTH_ASSERT(task != nullptr);
  return *task;
}

void AllocRunner::proceed_from(AllocState state) {
  const bool had_ended = has_ended();
  // The rules need the latest findings, and what they decide may withdraw services.
  services_.follow(alloc_, state);
  Situation situation = owner_.situation_of(*this);
  situation.in_registry = services_.in_registry();
  situation.has_stale_findings = services_.has_stale_findings();
  Decision decision = decide(*alloc_, std::move(state), situation, surroundings_.dependencies.random);
  services_.follow(alloc_, decision.state);
  if (decision.state != *state_) state_ = share(std::move(decision.state));

  timer_ = {};
  if (decision.wake_at) {
    const Duration sleep = std::min(*decision.wake_at - situation.now, max_sleep);
    timer_ = surroundings_.executor().after(sleep, [this] { advance(); });
  }
  if (services_.instances() != reported_services_) report();
  save();
  act();
  answer_restarts();
  if (has_ended() && !had_ended) owner_.on_ended();
}

void AllocRunner::save() {
  if (is_saved()) return;
  // A stop must not be stored later than a newcomer who was given this one's room.
  if (!saving_ || state_->stop_cause != saved_->stop_cause) store_.save_state(alloc_->id, state_);
  if (std::exchange(saving_, true)) return;
  store_.when_durable(lifetime_.guard([this, state = state_] { on_saved(state); }));
}

void AllocRunner::on_saved(Ref<AllocState> state) {
  const Ref<AllocState> before = std::exchange(saved_, std::move(state));
  saving_ = false;
  ++saves_done_;
  save();
  act();
  // Only now has the driver's record of an ended run done its duty.
  for (const auto& [name, record] : before->tasks) {
    drivers::Driver* const driver = surroundings_.driver(task_named(name).driver);
    if (driver != nullptr && has_run(record) && saved_->tasks.at(name).run_id != record.run_id) {
      driver->forget(record.run_id);
    }
  }
  for (const std::string& milestone : saved_->milestones) {
    while (auto waiting = awaiting_milestones_.extract(milestone)) {
      surroundings_.executor().post(lifetime_.guard(std::move(waiting.mapped())));
    }
  }
  report();
}

// Services are as they are now. They wait for no disk, and a report that runs ahead of it promises nothing.
void AllocRunner::report() {
  if (saved_->tasks.empty()) return;
  protocol::AllocReport report = report_of(alloc_->id, *saved_);
  report.services = reported_services_ = services_.instances();
  owner_.on_durable(report);
}

void AllocRunner::locate_runs() {
  for (const auto& [name, run] : runs_) {
    const Task& task = task_named(name);
    const TaskRecord& record = state_->tasks.at(name);
    if (task.services.empty() || !is_up(record) || record.own_network) continue;
    if (!surroundings_.may_have_own_network(task)) continue;
    run->locate([this, name](drivers::OwnNetwork network) {
      AllocState state = *state_;
      state.tasks.at(name).own_network = std::move(network);
      proceed_from(std::move(state));
    });
  }
}

void AllocRunner::restart_unhealthy(const std::vector<std::string>& tasks, const TaskEvent& event) {
  if (state_->stop_cause != StopCause::none) return;
  AllocState state = *state_;
  for (const std::string& name : tasks) {
    TaskRecord& record = state.tasks.at(name);
    record = after_failed_check(std::move(record), event, surroundings_.executor().wall_time());
  }
  proceed_from(std::move(state));
}

void AllocRunner::show_plugins() {
  for (const Task& task : group_of(*alloc_).tasks) {
    if (!task.csi_plugin_config) continue;
    const auto is_overdue = [this, name = task.name](const TaskEvent& event) {
      apply(name, [&](TaskRecord record, const TaskMoment& moment) {
        return after_failed_check(std::move(record), event, moment.situation.now);
      });
    };
    surroundings_.plugins.follow(*alloc_, task, state_->tasks.at(task.name), lifetime_.guard(is_overdue));
  }
}

void AllocRunner::amend(const std::string& task, const std::function<void(TaskRecord&)>& change) {
  AllocState state = *state_;
  change(state.tasks.at(task));
  proceed_from(std::move(state));
}

// The save that is under way may be of an earlier state.
void AllocRunner::when_saved(std::function<void()> then) {
  awaiting_saves_.emplace_back(saves_done_ + 2, std::move(then));
  answer_saves();
}

void AllocRunner::answer_saves() {
  std::erase_if(awaiting_saves_, [this](const auto& waiting) {
    const bool is_over = is_saved() || waiting.first <= saves_done_ || !store_.condition();
    if (is_over) surroundings_.executor().post(lifetime_.guard(waiting.second));
    return is_over;
  });
}

void AllocRunner::act() {
  supplies_.follow(alloc_);
  answer_saves();
  show_plugins();
  locate_runs();
  for (const Action& action : actions_for(*state_, *saved_, !store_.condition())) {
    const Task& task = task_named(action.task);
    switch (action.kind) {
      case Action::Kind::launch:
        if (runs_.contains(task.name)) break;
        add_run(task.name).launch(alloc_, task, journal_of(task.name), supplies_.of(alloc_, task));
        break;
      case Action::Kind::cancel:
        runs_.at(task.name)->cancel();
        break;
      case Action::Kind::stop:
        runs_.at(task.name)->stop(kill_signal_of(task),
                                  kill_timeout_of(task, surroundings_.settings.max_kill_timeout));
        break;
    }
  }
  for (const auto& [name, run] : runs_) {
    if (task_named(name).resources->cores.value_or(0) == 0) run->share_cores(owner_.shared_cores());
  }
}

TaskRun& AllocRunner::add_run(const std::string& task) {
  Random& random = surroundings_.dependencies.random;
  TaskRun::Callbacks callbacks;
  callbacks.driver.started = [this, task](Timestamp time) {
    apply(task, [&](TaskRecord record, const TaskMoment&) { return after_start(std::move(record), time); });
  };
  callbacks.driver.ended = [this, task, &random](drivers::RunEnd end) {
    end.problem = supplies_.without_secrets(task, end.problem);
    apply(task, [&](TaskRecord record, const TaskMoment& moment) {
      return after_end(std::move(record), end, moment, random);
    });
  };
  callbacks.driver.progress = [this, task](const std::string& message, StringMap details) {
    for (auto& [name, value] : details) {
      value = supplies_.without_secrets(task, value);
    }
    note(task, events::driver_progress(supplies_.without_secrets(task, message), details));
  };
  callbacks.setup_failed = std::bind_front(&AllocRunner::fail_set_up, this, task);
  runs_[task] = std::make_unique<TaskRun>(surroundings_, state_->tasks.at(task).run_id, std::move(callbacks));
  return *runs_[task];
}

Journal AllocRunner::journal_of(const std::string& task) {
  return {
      .note = [this, task](TaskEvent event) { note(task, std::move(event)); },
      .has_reached =
          [this](const std::string& name) { return std::ranges::count(state_->milestones, name) > 0; },
      .reach = std::bind_front(&AllocRunner::reach, this),
      .set_network =
          [this](AllocNetworkStatus network) {
            AllocState state = *state_;
            state.network = std::move(network);
            proceed_from(std::move(state));
          },
  };
}

void AllocRunner::note(const std::string& task, TaskEvent event) {
  AllocState state = *state_;
  add_event(state.tasks.at(task).shown, std::move(event), surroundings_.executor().wall_time());
  proceed_from(std::move(state));
}

void AllocRunner::note_all(const TaskEvent& event) {
  AllocState state = *state_;
  for (auto& [name, record] : state.tasks) {
    add_event(record.shown, event, surroundings_.executor().wall_time());
  }
  proceed_from(std::move(state));
}

void AllocRunner::note_on_runs(const TaskEvent& event) {
  AllocState state = *state_;
  for (auto& [name, record] : state.tasks) {
    if (has_run(record)) add_event(record.shown, event, surroundings_.executor().wall_time());
  }
  proceed_from(std::move(state));
}

void AllocRunner::fail_set_up(const std::string& task, const Error& error, const TaskEvent& event) {
  apply(task, [&](TaskRecord record, const TaskMoment& moment) {
    return after_setup_failure(std::move(record), error, event, moment, surroundings_.dependencies.random);
  });
}

void AllocRunner::reach(const std::string& milestone, std::function<void()> then) {
  if (std::ranges::count(saved_->milestones, milestone) > 0) {
    return surroundings_.executor().post(lifetime_.guard(std::move(then)));
  }
  awaiting_milestones_.emplace(milestone, std::move(then));
  AllocState state = *state_;
  if (std::ranges::count(state.milestones, milestone) == 0) state.milestones.push_back(milestone);
  proceed_from(std::move(state));
}

void AllocRunner::apply(const std::string& task, const Outcome& outcome) {
  const Situation situation = owner_.situation_of(*this);
  AllocState state = *state_;
  TaskRecord& record = state.tasks.at(task);
  record =
      outcome(std::move(record), {*alloc_, task_named(task), situation, state.stop_cause != StopCause::none});
  log_change(task, state_->tasks.at(task), record);
  if (!has_run(record)) runs_.erase(task);
  proceed_from(std::move(state));
}

// Only the events' types: their messages may quote the task's config.
void AllocRunner::log_change(const std::string& task, const TaskRecord& before,
                             const TaskRecord& after) const {
  if (after.shown.events.empty() || after.shown.events == before.shown.events) return;
  log::info("client: task {} of allocation {} is {} ({})", quote(task), short_id(alloc_->id),
            to_string(after.step), after.shown.events.back().type);
}

}  // namespace berth::client
