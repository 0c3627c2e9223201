#include "base/time.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include <fmt/format.h>

#include "base/text.hpp"

namespace berth {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view never = "0001-01-01T00:00:00Z";

struct Unit {
  std::string_view name;
  Duration length;
};
constexpr std::array<Unit, 8> units{
    {{"ns", 1ns}, {"us", 1us}, {"µs", 1us}, {"μs", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}}};

std::string_view take_prefix(std::string_view& text, size_t length) {
  const std::string_view prefix = text.substr(0, length);
  text.remove_prefix(prefix.size());
  return prefix;
}

std::string_view take_digits(std::string_view& text) {
  return take_prefix(text, text.find_first_not_of(digits));
}

bool skip(std::string_view& text, char expected) {
  if (!text.starts_with(expected)) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<Duration> unit_length(std::string_view name) {
  for (const Unit& unit : units) {
    if (unit.name == name) return unit.length;
  }
  return std::nullopt;
}

// The nanoseconds in 0.DECIMALS of `unit`, rounded down.
int64_t fraction_of(std::string_view decimals, Duration unit) {
  int64_t nanos = 0;
  for (auto digit = decimals.rbegin(); digit != decimals.rend(); ++digit) {
    nanos = (nanos + (*digit - '0') * unit.count()) / 10;
  }
  return nanos;
}

// ".25" for 250 of 1000, and nothing for zero.
std::string decimals_of(uint64_t part, int places) {
  if (part == 0) return "";
  std::string text = fmt::format(".{:0{}}", part, places);
  text.erase(text.find_last_not_of('0') + 1);
  return text;
}

// Reads exactly `width` digits, then the separator if one is given.
std::optional<int> take_field(std::string_view& text, size_t width, char separator = '\0') {
  const std::string_view number = take_digits(text);
  if (number.size() != width || (separator != '\0' && !skip(text, separator))) return std::nullopt;
  return static_cast<int>(*parse_integer(number));
}

std::optional<std::chrono::minutes> parse_zone(std::string_view text) {
  if (text == "Z") return 0min;
  const bool west = skip(text, '-');
  if (!west && !skip(text, '+')) return std::nullopt;
  const auto hours = take_field(text, 2, ':');
  const auto minutes = take_field(text, 2);
  if (!hours || !minutes || *hours > 23 || *minutes > 59 || !text.empty()) return std::nullopt;
  const std::chrono::minutes offset(*hours * 60 + *minutes);
  return west ? -offset : offset;
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  const auto malformed = [text] {
    return invalid("{} is not a duration; write a number and a unit (ms, s, m or h), as in \"1m30s\"",
                   quote(text));
  };
  std::string_view rest = text;
  const bool negative = skip(rest, '-');
  if (!negative) skip(rest, '+');
  if (rest == "0") return Duration::zero();
  if (rest.empty()) return malformed();

  __int128 total = 0;
  while (!rest.empty()) {
    const std::string_view whole = take_digits(rest);
    const std::string_view decimals = skip(rest, '.') ? take_digits(rest) : "";
    const auto unit = unit_length(take_prefix(rest, rest.find_first_of("0123456789.")));
    if (!unit || (whole.empty() && decimals.empty())) return malformed();
    const std::optional<int64_t> count = whole.empty() ? 0 : parse_integer(whole);
    if (count) total += static_cast<__int128>(*count) * unit->count() + fraction_of(decimals, *unit);
    if (!count || total > std::numeric_limits<int64_t>::max()) {
      return invalid("the duration {} is too long; the limit is 292 years", quote(text));
    }
  }
  return Duration(static_cast<int64_t>(negative ? -total : total));
}

std::string format_duration(Duration duration) {
  if (duration == 0s) return "0s";
  const std::string_view sign = duration < 0s ? "-" : "";
  const auto raw = static_cast<uint64_t>(duration.count());
  const uint64_t nanos = duration < 0s ? -raw : raw;
  if (nanos < 1'000) return fmt::format("{}{}ns", sign, nanos);
  if (nanos < 1'000'000) return fmt::format("{}{}{}µs", sign, nanos / 1'000, decimals_of(nanos % 1'000, 3));
  if (nanos < 1'000'000'000) {
    return fmt::format("{}{}{}ms", sign, nanos / 1'000'000, decimals_of(nanos % 1'000'000, 6));
  }
  const uint64_t seconds = nanos / 1'000'000'000;
  std::string text(sign);
  if (seconds >= 3600) text += fmt::format("{}h", seconds / 3600);
  if (seconds >= 60) text += fmt::format("{}m", seconds / 60 % 60);
  return text + fmt::format("{}{}s", seconds % 60, decimals_of(nanos % 1'000'000'000, 9));
}

Result<Timestamp> parse_timestamp(std::string_view text) {
  if (text == never) return Timestamp{};
  std::string_view rest = text;
  const auto year = take_field(rest, 4, '-');
  const auto month = take_field(rest, 2, '-');
  const auto day = take_field(rest, 2, 'T');
  const auto hour = take_field(rest, 2, ':');
  const auto minute = take_field(rest, 2, ':');
  const auto second = take_field(rest, 2);
  const std::string_view decimals = skip(rest, '.') ? take_digits(rest) : "";
  const auto zone = parse_zone(rest);
  const std::chrono::year_month_day date =
      std::chrono::year(year.value_or(0)) / month.value_or(0) / day.value_or(0);
  if (!year || !date.ok() || !zone || hour.value_or(24) > 23 || minute.value_or(60) > 59 ||
      second.value_or(60) > 59) {
    return invalid("{} is not a time in the form 2006-01-02T15:04:05Z", quote(text));
  }
  if (*year < 1678 || *year > 2261) return invalid("the time {} is outside 1678 to 2261", quote(text));
  return Timestamp(std::chrono::sys_days(date)) + *hour * 1h + *minute * 1min + *second * 1s +
         Duration(fraction_of(decimals, 1s)) - *zone;
}

std::string format_timestamp(Timestamp time) {
  if (time == Timestamp{}) return std::string(never);
  const auto midnight = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(midnight);
  const std::chrono::hh_mm_ss clock(time - midnight);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     decimals_of(clock.subseconds().count(), 9));
}

}  // namespace berth
