#include "model/cron.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace berth {

namespace calendar = std::chrono;

struct Cron::Field {
  std::string_view name;
  Values Cron::* values;
  int lowest;
  int highest;
  std::string_view words;  // Names that may stand for numbers, in full or by their first three letters.

  bool is_day_of_week() const { return values == &Cron::weekdays_; }
  int size() const { return highest - lowest + 1; }

  // Counted from `lowest`. Sunday is both 0 and 7.
  std::optional<int> value_of(std::string_view text) const {
    if (const std::optional<int64_t> number = parse_integer(text)) {
      const bool is_valid = *number >= lowest && *number <= highest + (is_day_of_week() ? 1 : 0);
      return is_valid ? std::optional(static_cast<int>(*number) - lowest) : std::nullopt;
    }
    const std::vector<std::string_view> names = split(words, ' ');
    const auto named = std::ranges::find_if(
        names, [&](std::string_view word) { return text == word || text == word.substr(0, 3); });
    if (text.empty() || named == names.end()) return std::nullopt;
    return static_cast<int>(named - names.begin());
  }
};

namespace {

constexpr size_t fewest_fields = 5;
constexpr size_t all_fields = 7;
constexpr size_t days_per_week = 7;
constexpr int most_weeks_in_a_month = 5;

constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
});

// From the second to the year. Nomad ignores anything after them.
Result<std::vector<std::string_view>> split_fields(std::string_view text) {
  for (const auto& [alias, meaning] : aliases) {
    if (text == alias) text = meaning;
  }
  std::vector<std::string_view> fields = split(text, ' ');
  std::erase(fields, "");
  if (fields.size() < fewest_fields) {
    return invalid("it needs five fields (minute, hour, day, month, day of week) or an alias such as @daily");
  }
  if (fields.size() < all_fields) fields.insert(fields.begin(), "0");
  fields.resize(all_fields, "*");
  return fields;
}

std::optional<int> number_up_to(std::string_view text, int highest) {
  const std::optional<int64_t> number = parse_integer(text);
  return number && *number >= 1 && *number <= highest ? std::optional(static_cast<int>(*number))
                                                      : std::nullopt;
}

unsigned length_of_month(calendar::year_month_day date) {
  return static_cast<unsigned>((date.year() / date.month() / calendar::last).day());
}

// The day from Monday to Friday that is nearest to `day`, within the month of `date`.
unsigned workday_near(unsigned day, calendar::year_month_day date) {
  const calendar::weekday weekday(calendar::local_days(date.year() / date.month() / calendar::day(day)));
  if (weekday == calendar::Saturday) return day == 1 ? day + 2 : day - 1;
  if (weekday == calendar::Sunday) return day == length_of_month(date) ? day - 2 : day + 1;
  return day;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  static constexpr std::array<Field, all_fields> fields{{
      {"second", &Cron::seconds_, 0, 59, ""},
      {"minute", &Cron::minutes_, 0, 59, ""},
      {"hour", &Cron::hours_, 0, 23, ""},
      {"day of month", &Cron::days_, 1, 31, ""},
      {"month", &Cron::months_, 1, 12,
       "january february march april may june july august september october november december"},
      {"day of week", &Cron::weekdays_, 0, 6, "sunday monday tuesday wednesday thursday friday saturday"},
      {"year", &Cron::years_, first_year, last_year, ""},
  }};
  const std::string lower = to_lower(replace_all(text, "\t", " "));
  const auto written = split_fields(trim(lower));
  if (!written) return written.error();
  Cron cron;
  for (size_t i = 0; i < all_fields; ++i) {
    for (const std::string_view term : split((*written)[i], ',')) {
      if (const Status added = cron.add_term(term, fields[i]); !added) return added.error();
    }
  }
  return cron;
}

Status Cron::add_term(std::string_view term, const Field& field) {
  if (field.values == &Cron::days_ && add_day_of_month_term(term, field)) return {};
  if (field.is_day_of_week() && add_day_of_week_term(term, field)) return {};

  const std::vector<std::string_view> stepped = split(term, '/');
  const std::vector<std::string_view> ends = split(stepped[0], '-');
  const bool is_all = stepped[0] == "*" || stepped[0] == "?";
  const bool has_step = stepped.size() == 2;
  const std::optional<int> step = has_step ? number_up_to(stepped[1], field.highest) : 1;
  const std::optional<int> first = is_all ? 0 : field.value_of(ends.front());
  const bool is_open = is_all || (has_step && ends.size() == 1);
  const std::optional<int> last = is_open ? field.size() - 1 : field.value_of(ends.back());
  if (stepped.size() > 2 || ends.size() > 2 || !first || !last) {
    return invalid("{} is not a valid {} ({} to {})", quote(term), field.name, field.lowest, field.highest);
  }
  if (!step) return invalid("the step in {} is not from 1 to {}", quote(term), field.highest);
  if (*last < *first && field.values == &Cron::years_)
    return invalid("the years {} run backwards", quote(term));

  // A range such as 22-2 goes round the end.
  const int end = *last < *first ? *last + field.size() : *last;
  for (int value = *first; value <= end; value += *step) {
    (this->*field.values).set(static_cast<size_t>(value % field.size()));
  }
  return {};
}

bool Cron::add_day_of_month_term(std::string_view term, const Field& field) {
  const auto near = term.ends_with('w') ? field.value_of(term.substr(0, term.size() - 1)) : std::nullopt;
  if (near) {
    near_workdays_.set(static_cast<size_t>(*near));
  } else if (term == "l") {
    last_day_ = true;
  } else if (term == "lw") {
    last_workday_ = true;
  } else if (term == "*" || term == "?") {
    any_day_of_month_ = true;
  } else {
    return false;
  }
  return true;
}

bool Cron::add_day_of_week_term(std::string_view term, const Field& field) {
  const auto last = term.ends_with('l') ? field.value_of(term.substr(0, term.size() - 1)) : std::nullopt;
  const std::vector<std::string_view> nth = split(term, '#');
  const auto weekday = field.value_of(nth.front());
  const auto week = nth.size() == 2 ? number_up_to(nth.back(), most_weeks_in_a_month) : std::nullopt;
  if (last) {
    last_weekdays_.set(static_cast<size_t>(*last) % days_per_week);
  } else if (weekday && week) {
    nth_weekdays_.set((static_cast<size_t>(*week - 1) * days_per_week) +
                      (static_cast<size_t>(*weekday) % days_per_week));
  } else if (term == "*" || term == "?") {
    any_day_of_week_ = true;
  } else {
    return false;
  }
  return true;
}

bool Cron::matches_day_of_month(calendar::year_month_day date) const {
  const auto day = static_cast<unsigned>(date.day());
  const unsigned length = length_of_month(date);
  if (days_[day - 1] || (last_day_ && day == length)) return true;
  if (last_workday_ && day == workday_near(length, date)) return true;
  for (unsigned named = 1; near_workdays_.any() && named <= length; ++named) {
    if (near_workdays_[named - 1] && day == workday_near(named, date)) return true;
  }
  return false;
}

bool Cron::matches_day_of_week(calendar::year_month_day date) const {
  const auto day = static_cast<unsigned>(date.day());
  const size_t weekday = calendar::weekday(calendar::local_days(date)).c_encoding();
  const size_t week = (day - 1) / days_per_week;
  return weekdays_[weekday] || nth_weekdays_[(week * days_per_week) + weekday] ||
         (last_weekdays_[weekday] && day + days_per_week > length_of_month(date));
}

// Where both fields name days, either will do.
bool Cron::matches(calendar::local_days day) const {
  if (any_day_of_month_ && any_day_of_week_) return true;
  const calendar::year_month_day date(day);
  return (!any_day_of_month_ && matches_day_of_month(date)) ||
         (!any_day_of_week_ && matches_day_of_week(date));
}

std::optional<calendar::seconds> Cron::first_time_from(calendar::seconds earliest) const {
  for (calendar::seconds time = earliest; time < calendar::days(1);) {
    const calendar::hh_mm_ss clock(time);
    if (!hours_[static_cast<size_t>(clock.hours().count())]) {
      time = clock.hours() + calendar::hours(1);
    } else if (!minutes_[static_cast<size_t>(clock.minutes().count())]) {
      time = clock.hours() + clock.minutes() + calendar::minutes(1);
    } else if (!seconds_[static_cast<size_t>(clock.seconds().count())]) {
      ++time;
    } else {
      return time;
    }
  }
  return std::nullopt;
}

std::optional<calendar::local_seconds> Cron::next_after(calendar::local_seconds time) const {
  for (time = std::max(time + calendar::seconds(1), calendar::local_seconds());;) {
    const auto day = calendar::floor<calendar::days>(time);
    const calendar::year_month_day date(day);
    const auto year = static_cast<int>(date.year());
    if (year > last_year) return std::nullopt;
    if (!years_[static_cast<size_t>(year - first_year)]) {
      time = calendar::local_days(calendar::year(year + 1) / calendar::January / 1);
    } else if (!months_[static_cast<unsigned>(date.month()) - 1]) {
      time = calendar::local_days((date.year() / date.month() + calendar::months(1)) / 1);
    } else if (const auto found = matches(day) ? first_time_from(time - day) : std::nullopt) {
      return day + *found;
    } else {
      time = day + calendar::days(1);
    }
  }
}

}  // namespace berth
