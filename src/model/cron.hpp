#pragma once

#include <bitset>
#include <chrono>
#include <optional>
#include <string_view>

#include "base/result.hpp"

namespace berth {

// A cron expression of the kind that `periodic` takes: an alias such as "@daily", or five fields, with an
// optional year after them and then an optional second before them. It knows nothing of time zones.
class Cron {
 public:
  static constexpr int first_year = 1970;
  static constexpr int last_year = 2099;

  static Result<Cron> parse(std::string_view text);

  // The first reading of a wall clock after `time` that matches. Nothing if none is left.
  std::optional<std::chrono::local_seconds> next_after(std::chrono::local_seconds time) const;

 private:
  struct Field;
  // Each bit is a value, counted from its field's lowest.
  using Values = std::bitset<last_year - first_year + 1>;

  Status add_term(std::string_view term, const Field& field);
  bool add_day_of_month_term(std::string_view term, const Field& field);
  bool add_day_of_week_term(std::string_view term, const Field& field);

  bool matches(std::chrono::local_days day) const;
  bool matches_day_of_month(std::chrono::year_month_day date) const;
  bool matches_day_of_week(std::chrono::year_month_day date) const;
  std::optional<std::chrono::seconds> first_time_from(std::chrono::seconds earliest) const;

  Values seconds_;
  Values minutes_;
  Values hours_;
  Values days_;
  Values months_;
  Values weekdays_;
  Values years_;

  Values near_workdays_;       // 15W
  Values last_weekdays_;       // 5L
  Values nth_weekdays_;        // 5#2, a week after another
  bool last_day_ = false;      // L
  bool last_workday_ = false;  // LW

  // Whether the field has a bare * or ?, which leaves the choice of days to the other.
  bool any_day_of_month_ = false;
  bool any_day_of_week_ = false;
};

}  // namespace berth
