#include "shim/log_splice.hpp"

#include <algorithm>
#include <optional>

#include "shim/engine_syntax.hpp"

namespace berth::shim {
namespace {

// Between the time that an engine gives a line and its live arrival, at worst.
constexpr int64_t max_delay = 10'000'000'000;
constexpr size_t max_held_bytes = size_t{1} << 20;
constexpr uint64_t hash_prime = 1099511628211U;

}  // namespace

void LogSplice::Ending::extend(std::string_view bytes, int64_t time) {
  size_t line_ends = 0;
  for (size_t at = bytes.size(); at > 0; --at) {
    if (bytes[at - 1] != '\n' || ++line_ends <= remembered_lines) continue;
    *this = {};
    bytes.remove_prefix(at);
    break;
  }
  for (const char byte : bytes) {
    ++open_bytes;
    if (byte != '\n') {
      open_line = (open_line ^ static_cast<unsigned char>(byte)) * hash_prime;
      continue;
    }
    *std::shift_left(lines.begin(), lines.end(), 1) = std::exchange(open_line, empty_hash);
    *std::shift_left(times.begin(), times.end(), 1) = time;
    open_bytes = 0;
  }
}

bool LogSplice::Ending::ends_with(const Ending& other) const {
  return open_bytes == 0 && lines == other.lines;
}

void LogSplice::live(std::string_view bytes, int64_t now) {
  pass_on(bytes, now);
}

void LogSplice::pass_on(std::string_view bytes, int64_t time) {
  passed_.extend(bytes, time);
  horizon_ = std::max(horizon_, time);
  sink_(bytes);
}

int64_t LogSplice::begin_replay() {
  sought_ = passed_;
  replayed_ = {};
  found_ = replayed_.ends_with(sought_);
  caught_up_ = false;
  entry_.clear();
  held_.clear();
  const auto oldest = std::ranges::find_if(sought_.times, [](int64_t time) { return time != 0; });
  if (oldest != sought_.times.end()) return std::max<int64_t>(*oldest - max_delay, 0);
  return sought_.open_bytes > 0 ? 0 : INT64_MAX;
}

void LogSplice::replay(std::string_view bytes, bool ends_entry) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size()) + 1);
    bytes.remove_prefix(piece.size());
    entry_ += piece;
    if (!piece.ends_with('\n') && !ends_entry && entry_.size() < max_held_bytes) return;
    take_entry(entry_);
    entry_.clear();
  }
}

void LogSplice::take_entry(std::string_view entry) {
  const size_t space = entry.find(' ');
  if (const std::optional<int64_t> time = parse_time(entry.substr(0, space)); time && space < entry.size()) {
    entry_time_ = *time;
    entry.remove_prefix(space + 1);
  }
  // The engine's log may lag behind the live output, so the search goes on a little past the break.
  if (entry_time_ > horizon_ + (found_ ? 0 : max_delay)) caught_up_ = true;
  if (found_ || caught_up_ || entry_time_ > horizon_) held_ += entry;
  if (!caught_up_) {
    replayed_.extend(entry, entry_time_);
    if (replayed_.ends_with(sought_)) {
      found_ = true;
      held_.clear();
    }
  }
  const bool covers_open_line = held_.size() >= sought_.open_bytes || held_.ends_with('\n');
  if ((caught_up_ && covers_open_line) || held_.size() > max_held_bytes) settle();
}

void LogSplice::settle() {
  if (held_.empty()) return;
  found_ = true;
  // The start of the first line may have been passed on live.
  std::string_view fresh = held_;
  Ending start;
  start.extend(fresh.substr(0, std::exchange(sought_.open_bytes, 0)), 0);
  if (start.lines.back() == 0 && start.open_line == sought_.open_line) fresh.remove_prefix(start.open_bytes);
  pass_on(fresh, entry_time_);
  held_ = std::string();
}

}  // namespace berth::shim
