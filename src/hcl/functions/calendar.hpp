#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace berth::hcl {

// Unlike Timestamp, it keeps its zone and reaches every four-digit year.
struct ZonedTime {
  std::chrono::sys_seconds wall;  // As a clock in that zone shows it.
  std::chrono::nanoseconds fraction{};
  std::chrono::minutes offset{};
};

// RFC 3339. The fraction is read but not written.
std::optional<ZonedTime> parse_zoned_time(std::string_view text);
std::string format_zoned_time(const ZonedTime& time);

}  // namespace berth::hcl
