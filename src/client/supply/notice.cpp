#include "client/supply/notice.hpp"

#include <algorithm>
#include <utility>

namespace berth::client {
namespace {

constexpr Duration pause_between_notices = 3s;
constexpr Duration patience_before_start = 2s;
// Longer than a restart of the agent or of a server takes.
constexpr Duration patience_while_running = 15s;

}  // namespace

void Notice::raise(TaskEvent event, Duration patience) {
  if (event.display_message == told_) {
    timer_ = {};
    return due_.reset();
  }
  const Instant now = context_.executor().now();
  event_ = std::move(event);
  due_ = std::max(std::min(due_.value_or(Instant::max()), now + patience), quiet_until_);
  timer_ = context_.executor().after(std::max(*due_ - now, Duration()), [this] {
    due_.reset();
    told_ = event_->display_message;
    quiet_until_ = context_.executor().now() + pause_between_notices;
    context_.note(*std::exchange(event_, std::nullopt));
  });
}

void Notice::raise(TaskEvent event, const Error& cause) {
  if (cause.kind != ErrorKind::unavailable) return raise(std::move(event));
  const bool is_running = context_.task_record().step == TaskStep::running;
  raise(std::move(event), is_running ? patience_while_running : patience_before_start);
}

void Notice::clear() {
  timer_ = {};
  due_.reset();
  event_.reset();
  told_.clear();
}

}  // namespace berth::client
