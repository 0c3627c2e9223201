#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "tmpl/heap.hpp"

// Go's time.Time and its layouts. The local zone is always UTC.
namespace berth::tmpl {

// Unlike a Timestamp, it reaches back to the year 1, which is Go's zero.
struct Moment {
  static constexpr int64_t zero_seconds = -62'135'596'800;

  int64_t seconds = zero_seconds;  // Since 1970.
  int64_t nanos = 0;
  int64_t offset = 0;             // Of its zone, in seconds east.
  std::string_view zone = "UTC";  // May be empty.
};

Moment moment_of(Timestamp time);

inline constexpr std::string_view rfc3339_layout = "2006-01-02T15:04:05Z07:00";

std::string format_moment(const Moment& moment, std::string_view layout);
std::string to_string(const Moment& moment);
// The zone is a view into `text`.
std::optional<Moment> parse_moment(std::string_view text, std::string_view layout);

extern const Type time_type;
Value time_value(Heap& heap, const Moment& moment);

}  // namespace berth::tmpl
