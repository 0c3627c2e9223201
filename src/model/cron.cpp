#include "model/cron.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/text.hpp"

namespace berth {
namespace {

struct CronField {
  std::string_view name;
  int lowest;
  int highest;
  std::string_view words;  // Names that may stand for numbers, in full or by their first three letters.
};

constexpr CronField day_of_month = {"day of month", 1, 31, ""};
constexpr CronField day_of_week = {"day of week", 0, 7,
                                   "sunday monday tuesday wednesday thursday friday saturday"};
constexpr auto cron_fields = std::to_array<CronField>({
    {"second", 0, 59, ""},
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    day_of_month,
    {"month", 1, 12, "january february march april may june july august september october november december"},
    day_of_week,
    {"year", 1970, 2099, ""},
});
constexpr size_t fewest_fields = 5;

constexpr auto aliases =
    std::to_array<std::string_view>({"@yearly", "@annually", "@monthly", "@weekly", "@daily", "@hourly"});

bool is_number_between(std::string_view text, int lowest, int highest) {
  const std::optional<int64_t> number = parse_integer(text);
  return number && *number >= lowest && *number <= highest;
}

bool is_value(std::string_view text, const CronField& field) {
  if (text.empty()) return false;
  return is_number_between(text, field.lowest, field.highest) ||
         std::ranges::any_of(split(field.words, ' '), [&](std::string_view word) {
           return text == word || text == word.substr(0, 3);
         });
}

// The last day, the weekday nearest to a day, the last Friday, the second Monday.
bool is_calendar_term(std::string_view term, const CronField& field) {
  const std::string_view stem = term.substr(0, term.size() - 1);
  if (field.name == day_of_month.name) {
    return term == "l" || term == "lw" || (term.ends_with('w') && is_value(stem, field));
  }
  if (field.name != day_of_week.name) return false;
  const std::vector<std::string_view> nth = split(term, '#');
  if (nth.size() == 2) return is_value(nth[0], field) && is_number_between(nth[1], 1, 5);
  return term.ends_with('l') && is_value(stem, field);
}

bool is_term(std::string_view term, const CronField& field) {
  if (is_calendar_term(term, field)) return true;
  const std::vector<std::string_view> stepped = split(term, '/');
  if (stepped.size() > 2) return false;
  if (stepped.size() == 2 && !is_number_between(stepped[1], 1, field.highest)) return false;
  if (stepped[0] == "*" || stepped[0] == "?") return true;
  const std::vector<std::string_view> ends = split(stepped[0], '-');
  return ends.size() <= 2 && is_value(ends.front(), field) && is_value(ends.back(), field);
}

}  // namespace

Status check_cron(std::string_view text) {
  const std::string lower = to_lower(replace_all(text, "\t", " "));
  std::vector<std::string_view> written = split(trim(lower), ' ');
  std::erase(written, "");
  if (written.size() == 1 && std::ranges::find(aliases, written[0]) != aliases.end()) return {};
  if (written.size() < fewest_fields) {
    return invalid("it needs five fields (minute, hour, day, month, day of week) or an alias such as @daily");
  }

  const size_t first = written.size() >= cron_fields.size() ? 0 : 1;
  for (size_t i = 0; i < written.size() && first + i < cron_fields.size(); ++i) {
    const CronField& field = cron_fields[first + i];
    for (const std::string_view term : split(written[i], ',')) {
      if (!is_term(term, field)) {
        return invalid("{} is not a valid {} ({} to {})", quote(term), field.name, field.lowest,
                       field.highest);
      }
    }
  }
  return {};
}

}  // namespace berth
