#include "shim/program/container/output.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "shim/program/spawn.hpp"

namespace berth::shim {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_time = 2min;
constexpr auto reconnect_pause = 500ms;
// From the end of the output until the engine tells of the container's, which waits for its own log.
constexpr auto exit_delay = 1min;
constexpr auto quiet_time = 1s;
// How long the output of a container that has ended may pause.
constexpr auto drain_time = 10s;

}  // namespace

ContainerOutput::ContainerOutput(const Spec& spec)
    : spec_(spec),
      splices_{LogSplice([this](std::string_view bytes) { files_[0]->append(bytes); }),
               LogSplice([this](std::string_view bytes) { files_[1]->append(bytes); })} {}

bool ContainerOutput::attach() {
  if (spec_.max_log_files == 0) return true;
  for (const auto& [index, name] : {std::pair(0, ".stdout."), std::pair(1, ".stderr.")}) {
    Descriptor directory = open_log_directory(spec_.alloc_root);
    if (!directory) return false;
    files_[index].emplace(std::move(directory), spec_.task + name, spec_.max_log_files, spec_.max_log_bytes);
  }
  connect(true);
  return true;
}

void ContainerOutput::connect(bool live) {
  std::string action = "/attach?stream=1";
  if (!live) {
    const int64_t since = std::min(splices_[0].begin_replay(), splices_[1].begin_replay());
    action = has_ended_ ? "/logs?timestamps=1" : "/logs?timestamps=1&follow=1";
    if (since != INT64_MAX) action += "&since=" + std::to_string(since / 1'000'000'000);
  }
  is_open_ = true;
  is_live_ = live;
  is_last_pass_ = has_ended_;
  frames_ = {};
  call_.emplace(spec_, live ? "POST" : "GET", action + "&stdout=1&stderr=1", Clock::now() + answer_time,
                [this](std::string_view bytes, bool ends_chunk) { receive(bytes, ends_chunk); });
}

void ContainerOutput::receive(std::string_view bytes, bool ends_chunk) {
  const int64_t now = wall_clock_nanos();
  const auto pass = [&](Stream stream, std::string_view piece, bool ends_entry) {
    LogSplice& splice = splices_[static_cast<size_t>(stream)];
    is_live_ ? splice.live(piece, now) : splice.replay(piece, ends_entry);
  };
  spec_.container_tty != 0 ? pass(Stream::out, bytes, ends_chunk) : frames_.feed(bytes, pass);
}

void ContainerOutput::doubt() {
  needs_replay_ = true;
  reconnect_at_ = std::min(reconnect_at_, Clock::now() + reconnect_pause);
}

void ContainerOutput::container_ended() {
  has_ended_ = true;
  if (is_open_) call_->set_deadline(Clock::now() + drain_time);
}

void ContainerOutput::advance() {
  if (!call_) return;
  const Clock::time_point now = Clock::now();
  if (call_->advance()) {
    call_->set_deadline(has_ended_ ? now + drain_time : never);
    if (!is_live_) settle_at_ = now + quiet_time;
  }
  if (is_open_ && call_->is_over()) on_closed();
  if (now >= settle_at_) {
    settle_at_ = never;
    std::ranges::for_each(splices_, &LogSplice::settle);
  }
  if (!is_open_ && !is_complete() && (may_reconnect_ || has_ended_) && now >= reconnect_at_) {
    connect(!can_replay_);
  }
}

void ContainerOutput::on_closed() {
  is_open_ = false;
  const bool whole = call_->is_whole();
  reconnect_at_ = has_ended_ && whole ? Clock::now() : Clock::now() + reconnect_pause;
  settle_at_ = never;
  if (is_live_) {
    for (LogSplice& splice : splices_) {
      splice.live_ended(wall_clock_nanos());
    }
    if (!whole) needs_replay_ = true;
    if (!needs_replay_) reconnect_at_ += exit_delay;
    return;
  }
  if (whole) std::ranges::for_each(splices_, &LogSplice::settle);
  // Some logging drivers keep nothing to read back.
  if (whole && !call_->is_accepted() && call_->status() != 503) can_replay_ = false;
  // An engine may stop following before the last lines, so one pass begins after the end.
  needs_replay_ = !(is_last_pass_ && call_->is_accepted());
}

Clock::time_point ContainerOutput::wake_at() const {
  if (is_open_) return std::min(call_->wake_at(), settle_at_);
  return call_ && (may_reconnect_ || has_ended_) ? reconnect_at_ : never;
}

bool ContainerOutput::is_complete() const {
  return has_ended_ && !is_open_ && !(call_ && needs_replay_ && can_replay_);
}

}  // namespace berth::shim
