#include "tmpl/times.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

constexpr int64_t nanos_per_second = 1'000'000'000;

// A record whose fields are all zero must be Go's zero time.
constexpr auto time_fields = std::to_array<Field>({
    {"since_zero", &types::int64},
    {"nanos", &types::int64},
    {"offset", &types::int64},
    {"zone", &types::string},
});

Moment moment_in(const Value& time) {
  if (time.items().empty()) return {};
  return {time.field(0).as_integer() + Moment::zero_seconds, time.field(1).as_integer(),
          time.field(2).as_integer(), time.field(3).as_string()};
}

Moment moment_at(const Call& call, size_t argument) {
  if (!call[argument].is(time_type)) call.refuse_type(argument, time_type.name);
  return moment_in(call[argument]);
}

Moment now_in(const Call& call) {
  return moment_of(call.session().inputs.now);
}

Value formatted(const Call& call, const Moment& moment, std::string_view layout) {
  call.heap().spend(4 + 4 * layout.size());
  return call.string(format_moment(moment, layout));
}

Value part_of_time(const Call& call, std::string_view layout) {
  return Value::integer(
      read_integer(formatted(call, moment_in(call.self()), layout).as_string()).value_or(0));
}

// Wraps around as Go does.
Value since_1970(const Call& call, int64_t per_second) {
  const Moment moment = moment_in(call.self());
  const __int128 count =
      __int128{moment.seconds} * per_second + moment.nanos / (nanos_per_second / per_second);
  return Value::integer(static_cast<int64_t>(count), types::int64);
}

std::strong_ordering order_in_time(const Call& call) {
  const Moment self = moment_in(call.self());
  const Moment other = moment_at(call, 0);
  return std::pair(self.seconds, self.nanos) <=> std::pair(other.seconds, other.nanos);
}

Value in_utc(Call& call) {
  const Moment moment = moment_in(call.self());
  return time_value(call.heap(), {moment.seconds, moment.nanos});
}

constexpr int64_t seconds_in_a_day = 86'400;

// These are numbers that print as names. The first of January 1970 was a Thursday.
std::string month_name(const Value& month) {
  return format_moment({(month.as_integer() - 1) * 31 * seconds_in_a_day}, "January");
}

std::string weekday_name(const Value& weekday) {
  return format_moment({(weekday.as_integer() + 3) * seconds_in_a_day}, "Monday");
}

constexpr auto name_methods = std::to_array<Function>({
    {"String", "", [](Call& call) { return call.string(call.self().type().text(call.self())); }},
});
constexpr Type month_type{
    .name = "time.Month", .kind = Kind::integer, .methods = name_methods, .text = month_name};
constexpr Type weekday_type{
    .name = "time.Weekday", .kind = Kind::integer, .methods = name_methods, .text = weekday_name};

Value weekday_of(Call& call) {
  const Moment moment = moment_in(call.self());
  const std::chrono::sys_seconds local{std::chrono::seconds(moment.seconds + moment.offset)};
  return Value::integer(std::chrono::weekday(std::chrono::floor<std::chrono::days>(local)).c_encoding(),
                        weekday_type);
}

constexpr auto time_methods = std::to_array<Function>({
    {"Format", "s", [](Call& call) { return formatted(call, moment_in(call.self()), call.text(0)); }},
    {"String", "", [](Call& call) { return call.string(to_string(moment_in(call.self()))); }},
    {"Unix", "", [](Call& call) { return since_1970(call, 1); }},
    {"UnixMilli", "", [](Call& call) { return since_1970(call, 1000); }},
    {"UnixNano", "", [](Call& call) { return since_1970(call, nanos_per_second); }},
    {"UTC", "", in_utc},
    {"Local", "", in_utc},
    {"Year", "", [](Call& call) { return part_of_time(call, "2006"); }},
    {"Month", "",
     [](Call& call) { return Value::integer(part_of_time(call, "1").as_integer(), month_type); }},
    {"Weekday", "", weekday_of},
    {"YearDay", "", [](Call& call) { return part_of_time(call, "002"); }},
    {"Day", "", [](Call& call) { return part_of_time(call, "2"); }},
    {"Hour", "", [](Call& call) { return part_of_time(call, "15"); }},
    {"Minute", "", [](Call& call) { return part_of_time(call, "4"); }},
    {"Second", "", [](Call& call) { return part_of_time(call, "5"); }},
    {"IsZero", "",
     [](Call& call) {
       return Value::boolean(!call.self().field(0).is_true() && !call.self().field(1).is_true());
     }},
    {"Before", "a", [](Call& call) { return Value::boolean(std::is_lt(order_in_time(call))); }},
    {"After", "a", [](Call& call) { return Value::boolean(std::is_gt(order_in_time(call))); }},
    {"Equal", "a", [](Call& call) { return Value::boolean(std::is_eq(order_in_time(call))); }},
});

Value timestamp_now(Call& call) {
  call.expect_at_most(1);
  const std::string_view layout = call.size() == 0 ? rfc3339_layout : call.text(0);
  return layout == "unix" ? call.string(std::to_string(now_in(call).seconds))
                          : formatted(call, now_in(call), layout);
}

Value read_date(Call& call) {
  call.heap().spend(4 + 4 * call[0].size());
  const std::optional<Moment> moment = parse_moment(call.text(1), call.text(0));
  if (!moment && call.name() == "sprig_mustToDate") call.refuse(1, "does not fit the layout");
  return time_value(call.heap(), moment.value_or(Moment()));
}

Value shifted_date(Call& call) {
  constexpr int64_t farthest_seconds = int64_t{20'000} * 365 * 24 * 3600;
  const Result<Duration> shift = parse_duration(call.text(0));
  if (!shift) call.refuse(0, "is not a duration");
  Moment moment = moment_at(call, 1);
  const Moment change = moment_of(Timestamp(*shift));
  moment.seconds += change.seconds + (moment.nanos + change.nanos) / nanos_per_second;
  moment.nanos = (moment.nanos + change.nanos) % nanos_per_second;
  if (std::abs(moment.seconds) > farthest_seconds) call.refuse(1, "is moved out of the calendar");
  return time_value(call.heap(), moment);
}

// Held within what a Duration can say.
Duration whole_seconds(double seconds) {
  constexpr double longest = 9e9;
  return std::chrono::seconds(std::llround(std::clamp(seconds, -longest, longest)));
}

Duration time_since(const Call& call, const Value& then) {
  const Moment now = now_in(call);
  Moment moment = then.is(time_type) ? moment_in(then) : now;
  if (then.kind() == Kind::integer) moment = {then.as_integer()};
  return whole_seconds(static_cast<double>(now.seconds) - static_cast<double>(moment.seconds) +
                       static_cast<double>(now.nanos - moment.nanos) / nanos_per_second);
}

// As in sprig, a plain int counts as 0.
Value seconds_as_duration(Call& call) {
  int64_t seconds = call[0].is(types::int64) ? call.integer(0) : 0;
  if (call[0].is(types::string)) seconds = read_integer(call.text(0)).value_or(0);
  return call.string(format_duration(whole_seconds(static_cast<double>(seconds))));
}

Value largest_unit_of(Call& call) {
  constexpr auto units = std::to_array<std::pair<Duration, std::string_view>>(
      {{365 * 24h, "y"}, {30 * 24h, "mo"}, {24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}});
  Duration length(call[0].is(types::int64) ? call.integer(0) : 0);
  if (call[0].is(time_type)) length = time_since(call, call[0]);
  if (call[0].is(types::string)) {
    if (const Result<Duration> written = parse_duration(call.text(0))) length = *written;
  }
  for (const auto& [unit, suffix] : units) {
    if (length > unit || length < -unit)
      return call.string(fmt::format("{}{}", std::abs(length / unit), suffix));
  }
  return Value::view("0s");
}

constexpr auto time_table = std::to_array<Function>({
    {"timestamp", "s*", timestamp_now},
    {"sprig_toDate sprig_mustToDate", "ss", read_date},
    {"sprig_mustDateModify sprig_must_date_modify", "sa", shifted_date},
    {"sprig_unixEpoch", "a",
     [](Call& call) { return call.string(std::to_string(moment_at(call, 0).seconds)); }},
    {"sprig_ago", "a", [](Call& call) { return call.string(format_duration(time_since(call, call[0]))); }},
    {"sprig_duration", "a", seconds_as_duration},
    {"sprig_durationRound", "a", largest_unit_of},
});

}  // namespace

constinit const Type time_type{.name = "time.Time",
                               .kind = Kind::record,
                               .fields = time_fields,
                               .methods = time_methods,
                               .text = [](const Value& time) { return to_string(moment_in(time)); },
                               .json_text =
                                   [](const Value& time) {
                                     return format_moment(moment_in(time),
                                                          "2006-01-02T15:04:05.999999999Z07:00");
                                   }};

Value time_value(Heap& heap, const Moment& moment) {
  return heap.record(time_type,
                     {Value::integer(moment.seconds - Moment::zero_seconds), Value::integer(moment.nanos),
                      Value::integer(moment.offset), Value::view(moment.zone)});
}

std::span<const Function> time_functions() {
  return time_table;
}

}  // namespace berth::tmpl
