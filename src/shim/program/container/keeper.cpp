#include "shim/program/container/keeper.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "shim/fields.hpp"
#include "shim/program/spawn.hpp"

namespace berth::shim {
namespace {

using namespace std::chrono_literals;

constexpr auto start_limit = 5min;
constexpr auto inspect_limit = 1min;
constexpr auto engine_wait = 5min;
constexpr auto retry_pause = 500ms;
constexpr size_t max_answer_bytes = 4096;
constexpr int64_t killed_exit_code = 128 + SIGKILL;

enum class Life : uint8_t { unknown, unstarted, running, ended };

Life life_of(std::string_view state) {
  const std::string_view status = json_member(state, "Status");
  if (status.empty()) return Life::unknown;
  if (json_member(state, "Running") == "true" || status == R"("paused")" || status == R"("stopping")") {
    return Life::running;
  }
  return json_member(state, "StartedAt").starts_with(R"("0001-)") ? Life::unstarted : Life::ended;
}

}  // namespace

ContainerKeeper::ContainerKeeper(Spec spec, Descriptor listener, Backstop& backstop)
    : spec_(std::move(spec)),
      agents_(std::move(listener)),
      backstop_(backstop),
      output_(spec_),
      signals_(spec_) {
  record_.boot_id = spec_.boot_id;
}

void ContainerKeeper::run() {
  prepare();
  while (true) {
    advance();
    if (phase_ == Phase::done) return finish();
    wait_for_work();
  }
}

void ContainerKeeper::prepare() {
  if (spec_.format > spec_version) return fail(step::spec, EPROTO);
  // Without a record, the container has certainly not been started.
  record_file_ = Descriptor(open(spec_.record_path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!record_file_ || !write_record(record_file_, record_)) return fail(step::record, errno);
  if (!output_.attach()) fail(step::logs, errno);
}

void ContainerKeeper::wait_for_work() const {
  std::vector<int> descriptors = agents_.descriptors();
  descriptors.push_back(signals_.fd());
  descriptors.push_back(memory_.fd());
  if (question_) descriptors.push_back(question_->fd());
  if (const EngineCall* call = output_.call()) descriptors.push_back(call->fd());
  std::vector<pollfd> watched;
  watched.reserve(descriptors.size());
  for (const int fd : descriptors) {
    watched.push_back({.fd = fd, .events = POLLIN, .revents = 0});
  }
  const Clock::time_point wake_at =
      std::min({question_ ? question_->wake_at() : ask_at_, output_.wake_at(), signals_.wake_at()});
  const int64_t patience = std::chrono::ceil<std::chrono::milliseconds>(wake_at - Clock::now()).count();
  poll(watched.data(), watched.size(),
       backstop_.patience_ms(static_cast<int>(std::clamp<int64_t>(patience, 0, INT_MAX))));
}

void ContainerKeeper::advance() {
  backstop_.advance();
  memory_.advance();
  for (const Command& command : agents_.serve(record_)) {
    signals_.obey(command);
  }
  // Only the engine can stop a container that this shim cannot see.
  if (record_.started_at != 0 && record_.pid == 0 && backstop_.has_lost_sight())
    signals_.obey({.verb = std::string(Command::stop_verb), .signal = SIGKILL});
  if (signals_.is_killing()) backstop_.kill_if_frozen();
  signals_.advance();
  if (question_) question_->advance();
  if (question_ && question_->is_over()) {
    const EngineCall call = *std::exchange(question_, std::nullopt);
    if (!call.is_whole()) output_.doubt();
    phase_ == Phase::starting  ? on_start_answered(call)
    : phase_ == Phase::waiting ? on_waited(call)
                               : on_inspected(call);
  }
  output_.advance();

  if (phase_ == Phase::attaching) {
    const EngineCall* attach = output_.call();
    if (attach == nullptr || attach->is_accepted()) {
      ask(Phase::starting);
    } else if (attach->is_over()) {
      note_refusal(*attach);
      fail(engine_step, EAGAIN);
    }
  }
  if (phase_ == Phase::draining && output_.is_complete()) phase_ = Phase::done;
  if (Clock::now() >= give_up_at_ || (signals_.is_overdue() && signals_.process_is_gone()))
    go_without_engine();
  if (Clock::now() >= ask_at_) send_question();
}

void ContainerKeeper::ask(Phase phase, std::chrono::milliseconds pause) {
  phase_ = phase;
  ask_at_ = Clock::now() + pause;
}

void ContainerKeeper::send_question() {
  ask_at_ = never;
  if (phase_ == Phase::starting && !backstop_.allows_start()) return fail(step::lease, EAGAIN);
  if (phase_ == Phase::starting) question_.emplace(spec_, "POST", "/start", Clock::now() + start_limit);
  if (phase_ == Phase::inspecting) question_.emplace(spec_, "GET", "/json", Clock::now() + inspect_limit);
  if (phase_ == Phase::waiting) question_.emplace(spec_, "POST", "/wait", never);
}

void ContainerKeeper::on_start_answered(const EngineCall& call) {
  if (!call.was_sent()) return fail(engine_step, EAGAIN);
  call.is_accepted() ? note_start() : note_refusal(call);
  // An engine may also report a failure and start the container.
  ask(Phase::inspecting);
}

void ContainerKeeper::on_inspected(const EngineCall& call) {
  const std::string_view state = call.is_whole() ? json_member(call.body(), "State") : "";
  const Life life = life_of(state);
  const bool is_forgotten = call.is_whole() && call.status() == 404;
  // An engine that has lost its state may disown a container that still runs.
  if ((is_forgotten || life == Life::unstarted || life == Life::ended) && signals_.kill_if_alive()) {
    return ask(Phase::inspecting, retry_pause);
  }
  if (is_forgotten || life == Life::unstarted) {
    if (record_.started_at == 0) return fail(engine_step, EAGAIN);
    outcome_.lost = exit_code_ ? 0 : 1;
    return note_end(exit_code_.value_or(-1));
  }
  if (life == Life::unknown) {
    if (signals_.process_is_gone()) {
      if (exit_code_) return note_end(*exit_code_);
      give_up_at_ = std::min(give_up_at_, Clock::now() + engine_wait);
    }
    return ask(Phase::inspecting, retry_pause);
  }
  if (life == Life::ended) {
    note_start();
    const int64_t exit_code = to_number(json_member(state, "ExitCode")).value_or(-1);
    return note_end(exit_code, json_member(state, "OOMKilled") == "true");
  }

  const int64_t pid = to_number(json_member(state, "Pid")).value_or(0);
  const std::optional<Process> process = find_container_process(pid, spec_.container_id);
  if (process) {
    record_.pid = process->pid;
    record_.start_ticks = process->start_ticks;
    memory_.watch(*process);
  }
  note_start();
  signals_.container_runs(process);
  output_.container_runs();
  ask(Phase::waiting, std::exchange(exit_code_, std::nullopt) ? retry_pause : 0ms);
}

void ContainerKeeper::on_waited(const EngineCall& call) {
  const bool has_error = json_member(json_member(call.body(), "Error"), "Message").size() > 2;
  if (call.is_whole() && !has_error) exit_code_ = to_number(json_member(call.body(), "StatusCode"));
  if (!exit_code_) output_.doubt();
  ask(Phase::inspecting, exit_code_ ? 0ms : retry_pause);
}

void ContainerKeeper::note_start() {
  if (record_.started_at == 0) record_.started_at = wall_clock_nanos();
  write_record(record_file_, record_);
  agents_.announce(record_);
  signals_.container_runs(std::nullopt);
}

void ContainerKeeper::note_end(int64_t exit_code, bool engine_saw_oom) {
  record_.exit_code = exit_code;
  // The victim may have been a child that the container could do without.
  record_.out_of_memory = exit_code != 0 && (engine_saw_oom || memory_.saw_kill()) ? 1 : 0;
  phase_ = Phase::draining;
  question_.reset();
  ask_at_ = never;
  give_up_at_ = std::min(give_up_at_, Clock::now() + engine_wait);
  output_.container_ended();
}

void ContainerKeeper::note_refusal(const EngineCall& call) {
  outcome_.status = call.status();
  outcome_.answer = call.body().substr(0, max_answer_bytes);
}

// The container's process is gone, but the engine has not told how, or has not given the last output.
void ContainerKeeper::go_without_engine() {
  if (phase_ == Phase::done) return;
  if (phase_ != Phase::draining) {
    outcome_.lost = exit_code_ || signals_.is_overdue() ? 0 : 1;
    note_end(exit_code_.value_or(killed_exit_code));
  }
  const EngineCall* call = output_.call();
  if (call == nullptr || call->is_over() || !call->is_accepted()) phase_ = Phase::done;
}

void ContainerKeeper::fail(std::string_view at, int error_number) {
  record_.failed_step = at;
  record_.error_number = error_number;
  phase_ = Phase::done;
}

void ContainerKeeper::finish() {
  outcome_.refused = record_.failed_step == engine_step ? 1 : 0;
  if (outcome_.lost != 0 || outcome_.refused != 0) {
    const std::string path = outcome_path(spec_.record_path);
    write_all(Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600)), encode(outcome_));
  }
  record_.finished_at = wall_clock_nanos();
  write_record(record_file_, record_);
  agents_.announce(record_);
  agents_.serve(record_);

  fdatasync(record_file_.get());
  fsync(open_directory(spec_.record_path.substr(0, spec_.record_path.rfind('/'))).get());
}

}  // namespace berth::shim
