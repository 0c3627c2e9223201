#include "hcl/functions/calendar.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/time.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

namespace chrono = std::chrono;

// In `shape`, a 0 stands for any digit.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(
      text, shape, [](char got, char wanted) { return wanted == '0' ? is_digit(got) : got == wanted; });
}

int digits_at(std::string_view text, size_t at, size_t count) {
  return static_cast<int>(parse_integer(text.substr(at, count)).value_or(0));
}

std::optional<chrono::minutes> parse_offset(std::string_view zone) {
  if (zone == "Z") return 0min;
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  if (digits_at(zone, 1, 2) > 23 || digits_at(zone, 4, 2) > 59) return std::nullopt;
  const chrono::minutes size(digits_at(zone, 1, 2) * 60 + digits_at(zone, 4, 2));
  return zone.front() == '-' ? -size : size;
}

std::string format_offset(chrono::minutes offset, std::string_view colon) {
  const int64_t size = std::abs(offset.count());
  return fmt::format("{}{:02}{}{:02}", offset < 0min ? '-' : '+', size / 60, colon, size % 60);
}

constexpr std::array<std::string_view, 12> month_names{"January",   "February", "March",    "April",
                                                       "May",       "June",     "July",     "August",
                                                       "September", "October",  "November", "December"};
constexpr std::array<std::string_view, 7> day_names{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                    "Thursday", "Friday", "Saturday"};

// A run of one letter, such as "MMM".
std::string format_field(std::string_view field, const ZonedTime& time) {
  const auto day = chrono::floor<chrono::days>(time.wall);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss clock(time.wall - day);
  const int64_t hour = clock.hours().count();
  const auto month = static_cast<unsigned>(date.month());
  const auto is = [&](std::string_view one, std::string_view other) {
    return field == one || field == other;
  };
  const auto padded = [&](int64_t number) { return fmt::format("{:0{}}", number, field.size()); };
  const auto named = [&](std::string_view name) {
    return std::string(field.size() == 3 ? name.substr(0, 3) : name);
  };

  if (field == "YYYY") return padded(static_cast<int>(date.year()));
  if (field == "YY") return padded(static_cast<int>(date.year()) % 100);
  if (is("MMM", "MMMM")) return named(month_names[month - 1]);
  if (is("EEE", "EEEE")) return named(day_names[chrono::weekday(day).c_encoding()]);
  if (is("M", "MM")) return padded(month);
  if (is("D", "DD")) return padded(static_cast<unsigned>(date.day()));
  if (is("h", "hh")) return padded(hour);
  if (is("H", "HH")) return padded((hour + 11) % 12 + 1);
  if (is("m", "mm")) return padded(clock.minutes().count());
  if (is("s", "ss")) return padded(clock.seconds().count());
  if (field == "AA") return hour < 12 ? "AM" : "PM";
  if (field == "aa") return hour < 12 ? "am" : "pm";
  if (is("Z", "ZZZ") && time.offset == 0min) return field == "Z" ? "Z" : "UTC";
  if (is("Z", "ZZZZZ")) return format_offset(time.offset, ":");
  if (is("ZZZ", "ZZZZ")) return format_offset(time.offset, "");
  throw CallError{
      fmt::format("{} is not a date field; put letters that are text in single quotes", quote(field)), 0};
}

std::string format_fields(std::string_view rest, const ZonedTime& time) {
  std::string result;
  bool quoted = false;
  while (!rest.empty()) {
    size_t length = 1;
    if (rest.starts_with("''")) {
      result += '\'';
      length = 2;
    } else if (rest.starts_with('\'')) {
      quoted = !quoted;
    } else if (quoted || !is_ascii_letter(rest.front())) {
      result += rest.front();
    } else {
      length = std::min(rest.size(), rest.find_first_not_of(rest.front()));
      result += format_field(rest.substr(0, length), time);
    }
    rest.remove_prefix(length);
  }
  if (quoted) throw CallError{"a single quote is never closed", 0};
  return result;
}

ZonedTime time_argument(const Call& call, size_t index) {
  const std::optional<ZonedTime> time = parse_zoned_time(call.text(index));
  if (!time)
    throw CallError{fmt::format("{} is not a time like 2024-05-13T07:44:12Z", quote(call.text(index))),
                    index};
  return *time;
}

Value format_date(Call& call) {
  const std::string pattern = call.text(0);
  call.spend(pattern.size());
  return Value::string(format_fields(pattern, time_argument(call, 1)));
}

Value add_time(Call& call) {
  ZonedTime time = time_argument(call, 0);
  const Duration length = Call::take(parse_duration(call.text(1)), 1);
  time.wall += chrono::duration_cast<chrono::seconds>(length) +
               chrono::floor<chrono::seconds>(length % 1s + time.fraction);
  return Value::string(format_zoned_time(time));
}

constexpr std::array time_table{
    Function{"formatdate", 2, 2, format_date},
    Function{"timeadd", 2, 2, add_time},
};

}  // namespace

std::optional<ZonedTime> parse_zoned_time(std::string_view text) {
  constexpr std::string_view shape = "0000-00-00T00:00:00";
  if (!has_shape(text.substr(0, shape.size()), shape)) return std::nullopt;
  const chrono::year_month_day date =
      chrono::year(digits_at(text, 0, 4)) / digits_at(text, 5, 2) / digits_at(text, 8, 2);
  const chrono::hours hour(digits_at(text, 11, 2));
  const chrono::minutes minute(digits_at(text, 14, 2));
  const chrono::seconds second(digits_at(text, 17, 2));
  if (!date.ok() || hour > 23h || minute > 59min || second > 59s) return std::nullopt;

  std::string_view rest = text.substr(shape.size());
  std::string decimals;
  if (rest.size() > 1 && rest.front() == '.' && is_digit(rest[1])) {
    decimals = rest.substr(1, rest.find_first_not_of("0123456789", 1) - 1);
    rest.remove_prefix(decimals.size() + 1);
  }
  decimals.resize(9, '0');
  const std::optional<chrono::minutes> offset = parse_offset(rest);
  if (!offset) return std::nullopt;
  return ZonedTime{chrono::sys_days(date) + hour + minute + second, Duration(digits_at(decimals, 0, 9)),
                   *offset};
}

std::string format_zoned_time(const ZonedTime& time) {
  return format_fields("YYYY-MM-DD'T'hh:mm:ssZ", time);
}

std::span<const Function> time_functions() {
  return time_table;
}

}  // namespace berth::hcl
