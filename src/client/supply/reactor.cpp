#include "client/supply/reactor.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "client/supply/timing.hpp"
#include "client/task_events.hpp"
#include "client/task_rules.hpp"
#include "model/signals.hpp"

namespace berth::client {
namespace {

Supplies with_mode(Supplies supplies, std::string_view mode) {
  std::erase_if(supplies, [&](const Supply& supply) { return supply.change_mode != mode; });
  return supplies;
}

}  // namespace

void Reactor::check() {
  follow_run();
  if (run_id_.empty() || phase_ == Phase::splaying || phase_ == Phase::scripting) return;
  const std::optional<Supplies> supplies = ask_.present();
  if (!supplies) return;
  settle_unchanged(*supplies);
  Supplies changed = changed_supplies(*supplies, context_.record().given);
  if (!can_restart())
    std::erase_if(changed, [](const Supply& supply) { return supply.change_mode == "restart"; });
  const Duration splay = changed.empty() ? 0s : std::ranges::max(changed, {}, &Supply::splay).splay;
  if (std::exchange(phase_, Phase::idle) == Phase::due || splay <= 0s) return react(changed);

  phase_ = Phase::splaying;
  timer_ = context_.executor().after(some_part_of(splay, 0, 1, context_.around.dependencies.random), [this] {
    phase_ = Phase::due;
    check();
  });
}

// A run that is on its way down needs no telling, and the next one begins with the latest.
void Reactor::follow_run() {
  const TaskRecord& record = context_.task_record();
  const bool can_be_told = record.step == TaskStep::running && record.halt == Halt::none &&
                           context_.owner.run_of(context_.task.name).ok();
  if (std::exchange(run_id_, can_be_told ? record.run_id : "") == run_id_) return;
  phase_ = Phase::idle;
  timer_ = {};
  script_.reset();
}

bool Reactor::can_restart() const {
  const bool is_stopping = context_.owner.state().stop_cause != StopCause::none;
  return (!is_stopping || stage_of(context_.task) == Stage::poststop) && ask_.can_start();
}

// A file that was in place before the program began is no news to it, and a signal so early could kill it.
void Reactor::settle_unchanged(const Supplies& supplies) {
  const Timestamp started_at = context_.task_record().shown.started_at.value_or(Timestamp());
  const StringMap& given = context_.record().given;
  Supplies settled;
  for (const Supply& supply : supplies) {
    const auto known = given.find(supply.key);
    const bool was_in_time = supply.file_time != Timestamp() && supply.file_time < started_at;
    if (known == given.end() || (was_in_time && known->second != supply.digest)) settled.push_back(supply);
  }
  if (!settled.empty()) mark_given(settled);
}

void Reactor::react(const Supplies& changed) {
  if (changed.empty()) return;
  const Supplies restarting = with_mode(changed, "restart");
  if (restarting.empty()) {
    send_signals(with_mode(changed, "signal"));
    return run_scripts(with_mode(changed, "script"), 0);
  }
  context_.owner.amend(context_.task.name, [&](TaskRecord& record) {
    ask_to_restart(record, describe_change(restarting), context_.executor().wall_time());
  });
}

void Reactor::send_signals(const Supplies& changed) {
  std::map<int, Supplies> by_signal;
  for (const Supply& supply : changed) {
    if (const std::optional<int> number = parse_signal(supply.change_signal))
      by_signal[*number].push_back(supply);
  }
  for (const auto& [number, causes] : by_signal) {
    if (const Result<drivers::Run*> run = context_.owner.run_of(context_.task.name)) (*run)->signal(number);
    context_.note(events::signaling(to_upper(causes.front().change_signal), describe_change(causes)));
  }
  if (!changed.empty()) mark_given(changed);
}

// One at a time, and one that several templates name only once.
void Reactor::run_scripts(Supplies changed, size_t next) {
  const auto is_repeat = [&](size_t index) {
    const auto earlier = std::span(changed).first(index);
    return std::ranges::count(earlier, changed[index].change_script, &Supply::change_script) > 0;
  };
  while (next < changed.size() && is_repeat(next)) {
    ++next;
  }
  const Result<drivers::Run*> run = context_.owner.run_of(context_.task.name);
  if (changed.empty() || !run) return;
  if (next == changed.size()) {
    phase_ = Phase::idle;
    mark_given(changed);
    return check();
  }

  const ChangeScript script = *changed[next].change_script;
  const auto ended = [this, script, changed, next, run_id = run_id_](const Result<int>& exit_code) {
    timer_ = {};
    script_.reset();
    follow_run();
    if (run_id_ == run_id) conclude_script(script, exit_code);
    follow_run();
    if (run_id_ == run_id) run_scripts(changed, next + 1);
  };
  const Variables variables = context_.variables({});
  drivers::Command command{.args = {substitute(*script.command, variables)}};
  for (const std::string& argument : script.args) {
    command.args.push_back(substitute(argument, variables));
  }
  phase_ = Phase::scripting;
  const auto drop = [](auto /*stream*/, const std::string& /*piece*/, const std::function<void()>& more) {
    more();
  };
  script_ = (*run)->exec(std::move(command), {.output = drop, .ended = ended});
  script_->close_input();
  const Duration timeout = script.timeout > 0s ? *script.timeout : 5s;
  timer_ = context_.executor().after(
      timeout, [ended, timeout] { ended(failure("it did not end within {}", format_duration(timeout))); });
}

// Its output is left out, since it may quote the file.
void Reactor::conclude_script(const ChangeScript& script, const Result<int>& exit_code) {
  if (exit_code && *exit_code == 0) return context_.note(events::script_ran(*script.command));
  const std::string why =
      exit_code ? fmt::format("it exited with code {}", *exit_code) : exit_code.error().message;
  context_.note(events::script_failed(*script.command, why, script.fail_on_error.value_or(false)));
}

void Reactor::mark_given(const Supplies& told) {
  context_.amend([&](SupplyRecord& record) {
    for (const Supply& supply : told) {
      record.given[supply.key] = supply.digest;
    }
  });
}

}  // namespace berth::client
