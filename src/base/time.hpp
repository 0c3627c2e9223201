#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace berth {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

// Monotonic: for deadlines within one process. Never stored or sent.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// Wall time: for what is stored or shown. The default value means "never".
using Timestamp = std::chrono::time_point<std::chrono::system_clock, Duration>;

// `start + length`, held at the end of the range. For lengths that users choose.
template <class Point>
Point saturating_add(Point start, Duration length) {
  if (length > 0s && start > Point::max() - length) return Point::max();
  return start + length;
}

inline int64_t unix_seconds(Timestamp time) {
  return std::chrono::floor<std::chrono::seconds>(time.time_since_epoch()).count();
}

// Go's notation, as in "1h30m" and "250ms".
Result<Duration> parse_duration(std::string_view text);
std::string format_duration(Duration duration);

// RFC 3339. Output is in UTC, with only as many decimals as needed.
Result<Timestamp> parse_timestamp(std::string_view text);
std::string format_timestamp(Timestamp time);

}  // namespace berth
