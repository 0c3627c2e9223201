#include "shim/program/container/signals.hpp"

#include <algorithm>
#include <csignal>
#include <string>

namespace berth::shim {
namespace {

using namespace std::chrono_literals;

constexpr auto signal_answer_time = 30s;
constexpr auto signal_retry_pause = 1s;
constexpr auto engine_allowance = 3s;
constexpr std::chrono::milliseconds max_timeout = 24h * 365;

}  // namespace

void ContainerSignals::obey(const Command& command) {
  const bool is_stop = command.verb == Command::stop_verb;
  if (command.verb == Command::signal_verb || (is_stop && deadline_ == never)) {
    queue_.push_back(static_cast<int>(command.signal));
  }
  if (!is_stop) return;
  const auto timeout = std::min(std::chrono::milliseconds(command.timeout_ms), max_timeout);
  deadline_ = std::min(deadline_, Clock::now() + timeout);
  kill_at_ = std::min(kill_at_, deadline_);
}

void ContainerSignals::container_runs(const std::optional<Process>& process) {
  runs_ = true;
  if (process) process_ = process;
}

void ContainerSignals::advance() {
  if (!runs_) return;
  const Clock::time_point now = Clock::now();
  if (now >= kill_at_) {
    kill_at_ = now + signal_retry_pause;
    if (now >= deadline_ + signal_retry_pause && process_) kill_process(*process_);
    if (std::ranges::find(queue_, SIGKILL) == queue_.end()) queue_.push_back(SIGKILL);
  }
  if (call_) {
    call_->advance();
    if (!call_->is_over()) return;
    // One that was sent may have arrived, so it is not repeated.
    if (call_->was_sent() || signal_directly(queue_.front())) {
      queue_.erase(queue_.begin());
    } else {
      send_at_ = now + signal_retry_pause;
    }
    call_.reset();
  }
  if (queue_.empty() || now < send_at_) return;
  call_.emplace(spec_, "POST", "/kill?signal=" + std::to_string(queue_.front()), now + signal_answer_time);
}

Clock::time_point ContainerSignals::wake_at() const {
  if (!runs_) return never;
  return std::min(kill_at_, call_ ? call_->wake_at() : queue_.empty() ? never : send_at_);
}

bool ContainerSignals::signal_directly(int number) const {
  if (process_ && !process_is_gone()) kill(process_->pid, number);
  return process_.has_value();
}

bool ContainerSignals::kill_if_alive() const {
  if (!process_ || process_is_gone()) return false;
  kill_process(*process_);
  return true;
}

bool ContainerSignals::process_is_gone() const {
  if (!process_) return false;
  const std::optional<Process> present = find_process(process_->pid);
  return !present || !is_same(*present, *process_) || present->dead;
}

bool ContainerSignals::is_overdue() const {
  return Clock::now() - engine_allowance >= deadline_;
}

}  // namespace berth::shim
