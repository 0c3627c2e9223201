#include <algorithm>
#include <array>
#include <chrono>

#include <fmt/core.h>

#include "base/text.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/times.hpp"

// A layout shows how to write one particular moment: Mon Jan 2 15:04:05 MST 2006.
namespace berth::tmpl {
namespace {

constexpr auto month_names =
    std::to_array<std::string_view>({"January", "February", "March", "April", "May", "June", "July", "August",
                                     "September", "October", "November", "December"});
constexpr auto day_names = std::to_array<std::string_view>(
    {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"});

enum class Unit {
  text,
  year,
  short_year,
  month,
  month_name,
  day,
  year_day,
  day_name,
  hour,
  hour12,
  minute,
  second,
  fraction,
  half,
  zone,
  offset
};

struct Element {
  std::string_view spelling;
  Unit unit;
};

// Where one spelling starts another, the longer comes first.
constexpr auto layout_elements = std::to_array<Element>({{"January", Unit::month_name},
                                                         {"Jan", Unit::month_name},
                                                         {"Monday", Unit::day_name},
                                                         {"Mon", Unit::day_name},
                                                         {"MST", Unit::zone},
                                                         {"2006", Unit::year},
                                                         {"002", Unit::year_day},
                                                         {"__2", Unit::year_day},
                                                         {"01", Unit::month},
                                                         {"02", Unit::day},
                                                         {"03", Unit::hour12},
                                                         {"04", Unit::minute},
                                                         {"05", Unit::second},
                                                         {"06", Unit::short_year},
                                                         {"15", Unit::hour},
                                                         {"1", Unit::month},
                                                         {"2", Unit::day},
                                                         {"_2", Unit::day},
                                                         {"3", Unit::hour12},
                                                         {"4", Unit::minute},
                                                         {"5", Unit::second},
                                                         {"PM", Unit::half},
                                                         {"pm", Unit::half},
                                                         {"-070000", Unit::offset},
                                                         {"-07:00:00", Unit::offset},
                                                         {"-0700", Unit::offset},
                                                         {"-07:00", Unit::offset},
                                                         {"-07", Unit::offset},
                                                         {"Z070000", Unit::offset},
                                                         {"Z07:00:00", Unit::offset},
                                                         {"Z0700", Unit::offset},
                                                         {"Z07:00", Unit::offset},
                                                         {"Z07", Unit::offset}});

Element first_element(std::string_view layout) {
  if (layout.size() > 1 && (layout[0] == '.' || layout[0] == ',') && (layout[1] == '0' || layout[1] == '9')) {
    const size_t end = std::min(layout.find_first_not_of(layout[1], 1), layout.size());
    if (end == layout.size() || !is_ascii_digit(layout[end])) return {layout.substr(0, end), Unit::fraction};
  }
  for (const Element& element : layout_elements) {
    if (!layout.starts_with(element.spelling) || layout.starts_with("_2006")) continue;
    const bool is_short_name = element.spelling == "Jan" || element.spelling == "Mon";
    if (!is_short_name || layout.size() == 3 || layout[3] < 'a' || layout[3] > 'z') return element;
  }
  return {layout.substr(0, 1), Unit::text};
}

// A number for each Unit.
class Civil {
 public:
  int64_t& operator[](Unit unit) { return numbers_[static_cast<size_t>(unit)]; }

 private:
  std::array<int64_t, static_cast<size_t>(Unit::offset) + 1> numbers_{};
};

Civil civil_of(const Moment& moment) {
  using namespace std::chrono;
  const sys_seconds local{seconds(moment.seconds + moment.offset)};
  const sys_days date = floor<days>(local);
  const year_month_day calendar(date);
  const hh_mm_ss clock(local - date);
  Civil civil;
  civil[Unit::year] = static_cast<int>(calendar.year());
  civil[Unit::short_year] = civil[Unit::year] % 100;
  civil[Unit::month] = static_cast<unsigned>(calendar.month());
  civil[Unit::day] = static_cast<unsigned>(calendar.day());
  civil[Unit::year_day] = (date - sys_days(calendar.year() / January / 1)).count() + 1;
  civil[Unit::day_name] = weekday(date).c_encoding();
  civil[Unit::hour] = clock.hours().count();
  civil[Unit::hour12] = (civil[Unit::hour] + 11) % 12 + 1;
  civil[Unit::minute] = clock.minutes().count();
  civil[Unit::second] = clock.seconds().count();
  return civil;
}

std::string format_offset(int64_t offset, std::string_view spelling) {
  if (offset == 0 && spelling.starts_with('Z')) return "Z";
  const int64_t size = std::abs(offset);
  const std::string_view colon = spelling.find(':') == std::string_view::npos ? "" : ":";
  return fmt::format("{}{:02}{}{:02}{}{:02}", offset < 0 ? '-' : '+', size / 3600, colon, size / 60 % 60,
                     colon, size % 60)
      .substr(0, spelling.size());
}

std::string format_element(const Moment& moment, Civil& civil, const Element& element) {
  const auto [spelling, unit] = element;
  const size_t name_length = spelling.size() == 3 ? 3 : std::string_view::npos;
  switch (unit) {
    case Unit::text:
      return std::string(spelling);
    case Unit::month_name:
      return std::string(month_names[static_cast<size_t>(civil[Unit::month] - 1)].substr(0, name_length));
    case Unit::day_name:
      return std::string(day_names[static_cast<size_t>(civil[unit])].substr(0, name_length));
    case Unit::half:
      return civil[Unit::hour] >= 12 ? std::string(spelling) : (spelling == "PM" ? "AM" : "am");
    case Unit::zone:
      return moment.zone.empty() ? format_offset(moment.offset, "-0700") : std::string(moment.zone);
    case Unit::offset:
      return format_offset(moment.offset, spelling);
    case Unit::fraction: {
      const std::string digits = fmt::format("{}{:09}", spelling[0], moment.nanos).substr(0, spelling.size());
      return spelling[1] == '0' ? digits : digits.substr(0, digits.find_last_not_of("0.,") + 1);
    }
    default:
      return spelling[0] == '_' ? fmt::format("{:{}}", civil[unit], spelling.size())
                                : fmt::format("{:0{}}", civil[unit], spelling.size());
  }
}

class MomentReader {
 public:
  explicit MomentReader(std::string_view text) : rest_(text) { civil_[Unit::month] = civil_[Unit::day] = 1; }

  std::optional<Moment> read(std::string_view layout) {
    while (!layout.empty()) {
      const Element element = first_element(layout);
      layout.remove_prefix(element.spelling.size());
      if (!read_element(element)) return std::nullopt;
      // Seconds may have a fraction that the layout does not show.
      if (element.unit == Unit::second && first_element(layout).unit != Unit::fraction) read_fraction();
    }
    return rest_.empty() ? finish() : std::nullopt;
  }

 private:
  bool accept(std::string_view text) {
    if (!equal_ignoring_case(rest_.substr(0, text.size()), text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  bool read_number(Unit unit, size_t fewest, size_t most) {
    const size_t count =
        std::min(rest_.substr(0, most).find_first_not_of("0123456789"), std::min(most, rest_.size()));
    civil_[unit] = read_integer(rest_.substr(0, count)).value_or(0);
    rest_.remove_prefix(count);
    return count >= fewest;
  }

  bool read_name(Unit unit, std::span<const std::string_view> names, bool is_short) {
    const auto found = std::ranges::find_if(
        names, [&](std::string_view name) { return accept(is_short ? name.substr(0, 3) : name); });
    civil_[unit] = found - names.begin() + 1;
    return found != names.end();
  }

  bool read_fraction() {
    if (rest_.size() < 2 || (rest_[0] != '.' && rest_[0] != ',') || !is_ascii_digit(rest_[1])) return false;
    const size_t end = std::min(rest_.find_first_not_of("0123456789", 1), rest_.size());
    moment_.nanos = *read_integer(fmt::format("{:0<9.9}", rest_.substr(1, end - 1)));
    rest_.remove_prefix(end);
    return true;
  }

  bool read_offset(std::string_view spelling) {
    if (spelling.starts_with('Z') && accept("Z")) return true;
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!accept("+") && !accept("-")) return false;
    moment_.offset = 0;
    spelling.remove_prefix(1);
    for (int scale = 3600; !spelling.empty(); scale /= 60) {
      if ((spelling.starts_with(':') && !accept(":")) || !read_number(Unit::offset, 2, 2)) return false;
      moment_.offset += civil_[Unit::offset] * sign * scale;
      spelling = without_prefix(spelling, ":").substr(2);
    }
    if (moment_.offset != 0 && moment_.zone == "UTC") moment_.zone = "";
    return true;
  }

  bool read_element(const Element& element) {
    const auto [spelling, unit] = element;
    switch (unit) {
      case Unit::text:
        return accept(spelling);
      case Unit::month_name:
        return read_name(Unit::month, month_names, spelling.size() == 3);
      case Unit::day_name:
        return read_name(unit, day_names, spelling.size() == 3);
      case Unit::half:
        return read_name(unit, std::to_array<std::string_view>({"am", "pm"}), false);
      case Unit::fraction:
        return read_fraction() || spelling[1] == '9';
      case Unit::offset:
        return read_offset(spelling);
      case Unit::zone:
        moment_.zone =
            rest_.substr(0, std::min<size_t>(rest_.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), 5));
        return moment_.zone.size() >= 3 && accept(moment_.zone);
      case Unit::short_year:
        if (!read_number(unit, 2, 2)) return false;
        civil_[Unit::year] = civil_[unit] + (civil_[unit] >= 69 ? 1900 : 2000);
        return true;
      default:
        if (spelling[0] == '_') rest_ = without_prefix(without_prefix(rest_, " "), " ");
        const size_t fewest = spelling[0] == '0' || unit == Unit::year ? spelling.size() : 1;
        return read_number(unit == Unit::hour12 ? Unit::hour : unit, fewest,
                           std::max<size_t>(spelling.size(), 2));
    }
  }

  std::optional<Moment> finish() {
    using namespace std::chrono;
    int64_t hour = civil_[Unit::hour];
    if (civil_[Unit::half] != 0) hour = hour % 12 + (civil_[Unit::half] - 1) * 12;
    const year_month_day date = year(static_cast<int>(civil_[Unit::year])) /
                                static_cast<int>(civil_[Unit::month]) / static_cast<int>(civil_[Unit::day]);
    if (!date.ok() || civil_[Unit::hour] > 23 || civil_[Unit::minute] > 59 || civil_[Unit::second] > 59)
      return std::nullopt;
    const sys_days start = civil_[Unit::year_day] > 0
                               ? sys_days(date.year() / January / 1) + days(civil_[Unit::year_day] - 1)
                               : sys_days(date);
    moment_.seconds = sys_seconds(start).time_since_epoch().count() + hour * 3600 +
                      civil_[Unit::minute] * 60 + civil_[Unit::second] - moment_.offset;
    return moment_;
  }

  std::string_view rest_;
  Civil civil_;
  Moment moment_;
};

}  // namespace

Moment moment_of(Timestamp time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch();
  return {whole.count(), (time.time_since_epoch() % 1s + 1s).count() % 1'000'000'000};
}

std::string format_moment(const Moment& moment, std::string_view layout) {
  Civil civil = civil_of(moment);
  std::string text;
  while (!layout.empty()) {
    const Element element = first_element(layout);
    text += format_element(moment, civil, element);
    layout.remove_prefix(element.spelling.size());
  }
  return text;
}

std::string to_string(const Moment& moment) {
  return format_moment(moment, "2006-01-02 15:04:05.999999999 -0700 MST");
}

std::optional<Moment> parse_moment(std::string_view text, std::string_view layout) {
  return MomentReader(text).read(layout);
}

}  // namespace berth::tmpl
