#include "tmpl/functions/numbers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"
#include "tmpl/function.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

constexpr Type int_list{"[]int", Kind::list, &types::int_};

Value int64_of(int64_t number) {
  return Value::integer(number, types::int64);
}

// Wraps around as Go does. The operator is one of + - * / %.
template <class Whole>
Whole apply_to_whole(const Call& call, char operation, Whole left, Whole right) {
  const auto first = static_cast<uint64_t>(left);
  const auto second = static_cast<uint64_t>(right);
  if (operation == '+') return static_cast<Whole>(first + second);
  if (operation == '-') return static_cast<Whole>(first - second);
  if (operation == '*') return static_cast<Whole>(first * second);
  if (right == 0) fail(fmt::format("{}: division by zero", call.name()));
  if (std::cmp_equal(right, -1)) return operation == '/' ? static_cast<Whole>(0 - first) : 0;
  return operation == '/' ? left / right : left % right;
}

template <class Float>
Float apply_to_float(char operation, Float left, Float right) {
  if (operation == '+') return left + right;
  if (operation == '-') return left - right;
  return operation == '*' ? left * right : left / right;
}

void require_numbers(const Call& call, bool allows_floats) {
  for (size_t argument = 0; argument < call.size(); ++argument) {
    if (call[argument].is_whole() || (allows_floats && call[argument].kind() == Kind::floating)) continue;
    call.refuse_type(argument, allows_floats ? "a number" : "an integer");
  }
}

// The last argument is the left operand, so that `5 | subtract 2` is 3.
Value calculate(Call& call, char operation) {
  require_numbers(call, operation != '%');
  const Value& left = call[1];
  const Value& right = call[0];
  if (!left.is_whole() || !right.is_whole())
    return Value::floating(apply_to_float(operation, left.as_float(), right.as_float()));
  if (left.kind() == Kind::unsigned_integer && right.kind() == Kind::unsigned_integer) {
    return Value::unsigned_integer(apply_to_whole(call, operation, left.as_unsigned(), right.as_unsigned()));
  }
  return int64_of(apply_to_whole(call, operation, left.as_integer(), right.as_integer()));
}

Value extreme_of_two(Call& call) {
  require_numbers(call, true);
  const auto is_less = [](const Value& left, const Value& right) {
    const bool are_signed = left.kind() == Kind::integer && right.kind() == Kind::integer;
    return are_signed ? left.as_integer() < right.as_integer() : left.as_float() < right.as_float();
  };
  const Value& chosen =
      call[(call.name() == "minimum" ? is_less(call[1], call[0]) : is_less(call[0], call[1])) ? 1 : 0];
  return chosen.kind() == Kind::integer ? chosen.as_type(types::int64) : chosen;
}

Value fold_integers(Call& call, char operation) {
  int64_t result = call.size() == 0 ? 0 : loose_integer(call[0]);
  for (size_t argument = 1; argument < call.size(); ++argument) {
    result = apply_to_whole(call, operation, result, loose_integer(call[argument]));
  }
  return int64_of(result);
}

// Sprig calculates with decimals, so that 0.1 + 0.2 is 0.3. Wider floats, rounded to as many places as
// the exact result has, give the same.
Value fold_decimals(Call& call, char operation, std::span<const Value> operands) {
  constexpr int places_of_quotient = 16;
  constexpr int most_places = 400;
  long double result = 0;
  int places = 0;
  for (const Value& operand : operands) {
    call.heap().spend(200);
    const double number = loose_float(operand);
    const std::string written = shortest_float(number, -most_places, most_places);
    const auto own_places = static_cast<int>(cut(written, ".").second.size());
    const bool is_first = &operand == operands.data();
    if (operation == '/' && !is_first && number == 0) fail(fmt::format("{}: division by zero", call.name()));
    result = apply_to_float(is_first ? '+' : operation, result, std::strtold(written.c_str(), nullptr));
    if (!std::isfinite(static_cast<double>(result)))
      fail(fmt::format("{}: a number is not finite", call.name()));
    places = std::min(operation == '*' ? places + own_places : std::max(places, own_places), most_places);
    if (operation == '/' && !is_first) places = places_of_quotient;
  }
  std::string rounded(2 * size_t{most_places}, '\0');
  std::snprintf(rounded.data(), rounded.size(), "%.*Lf", places, result);
  return Value::floating(std::strtod(rounded.c_str(), nullptr) + 0.0);
}

template <class Number>
Number extreme_of_all(const Call& call, Number (*read)(const Value&)) {
  Number result = read(call[0]);
  for (const Value& value : call.from(1)) {
    result =
        call.name().starts_with("sprig_min") ? std::min(result, read(value)) : std::max(result, read(value));
  }
  return result;
}

Value round_to_places(Call& call) {
  const double scale = std::pow(10, call[1].as_float());
  const double scaled = loose_float(call[0]) * scale;
  const bool rounds_up = scaled - std::trunc(scaled) >= (call.size() > 2 ? call[2].as_float() : 0.5);
  return Value::floating((rounds_up ? std::ceil(scaled) : std::floor(scaled)) / scale);
}

Value steps_between(Heap& heap, __int128 start, __int128 stop, int64_t step) {
  ListBuilder numbers(heap);
  for (__int128 next = start; step > 0 ? next < stop : step < 0 && next > stop; next += step) {
    heap.spend(1);
    numbers.add(Value::integer(static_cast<int64_t>(next)));
  }
  return numbers.finish(int_list);
}

// As the shell's seq: LAST, FIRST LAST, or FIRST STEP LAST.
Value sequence_as_text(Call& call) {
  if (call.size() == 0 || call.size() > 3) return Value::view("");
  const int64_t first = call.size() > 1 ? call.integer(0) : 1;
  const int64_t last = call.integer(call.size() - 1);
  const int direction = last < first ? -1 : 1;
  const Value numbers = steps_between(call.heap(), first, __int128{last} + direction,
                                      call.size() > 2 ? call.integer(1) : direction);
  return Value::view(trim_any(to_text(call.heap(), numbers).as_string(), "[]"));
}

template <class Number>
Number parsed(const Call& call, size_t argument, std::optional<Number> number, std::string_view wanted) {
  if (!number && !call.text(argument).empty()) call.refuse(argument, fmt::format("is not {}", wanted));
  return number.value_or(Number());
}

Value count_up(Call& call) {
  call.expect_at_most(2);
  const auto bound_at = [&](size_t argument) {
    if (call[argument].is_whole()) return call.integer(argument);
    if (call[argument].kind() != Kind::string) call.refuse_type(argument, "an integer");
    return parsed(call, argument, read_integer(call.text(argument)), "an integer");
  };
  return call.heap().channel(call.size() > 1 ? bound_at(0) : 0, bound_at(call.size() - 1));
}

Value random_between(Call& call) {
  if (call.integer(1) <= call.integer(0)) fail("sprig_randInt: the second number must be the larger");
  const uint64_t offset = call.session().random.below(call[1].as_unsigned() - call[0].as_unsigned());
  return Value::integer(static_cast<int64_t>(call[0].as_unsigned() + offset));
}

constexpr auto math_table = std::to_array<Function>({
    {"add", "aa", [](Call& call) { return calculate(call, '+'); }},
    {"subtract", "aa", [](Call& call) { return calculate(call, '-'); }},
    {"multiply", "aa", [](Call& call) { return calculate(call, '*'); }},
    {"divide", "aa", [](Call& call) { return calculate(call, '/'); }},
    {"modulo", "aa", [](Call& call) { return calculate(call, '%'); }},
    {"minimum maximum", "aa", extreme_of_two},
    {"loop", "aa*", count_up},
    {"parseInt", "s",
     [](Call& call) { return int64_of(parsed(call, 0, read_integer(call.text(0)), "an integer")); }},
    {"parseUint", "s",
     [](Call& call) {
       return Value::unsigned_integer(parsed(call, 0, read_unsigned(call.text(0)), "an unsigned integer"));
     }},
    {"parseFloat", "s",
     [](Call& call) { return Value::floating(parsed(call, 0, read_float(call.text(0)), "a number")); }},
    {"parseBool", "s",
     [](Call& call) { return Value::boolean(parsed(call, 0, parse_bool(call.text(0)), "true or false")); }},
    {"sprig_atoi", "s", [](Call& call) { return Value::integer(read_integer(call.text(0)).value_or(0)); }},
    {"sprig_int", "a", [](Call& call) { return Value::integer(loose_integer(call[0])); }},
    {"sprig_int64", "a", [](Call& call) { return int64_of(loose_integer(call[0])); }},
    {"sprig_float64", "a", [](Call& call) { return Value::floating(loose_float(call[0])); }},
    {"sprig_toDecimal", "a",
     [](Call& call) {
       return int64_of(read_integer(to_text(call.heap(), call[0]).as_string(), 8).value_or(0));
     }},
    {"sprig_add1", "a",
     [](Call& call) { return int64_of(apply_to_whole<int64_t>(call, '+', loose_integer(call[0]), 1)); }},
    {"sprig_add", "a*", [](Call& call) { return fold_integers(call, '+'); }},
    {"sprig_sub", "aa", [](Call& call) { return fold_integers(call, '-'); }},
    {"sprig_mul", "aa*", [](Call& call) { return fold_integers(call, '*'); }},
    {"sprig_div", "aa", [](Call& call) { return fold_integers(call, '/'); }},
    {"sprig_mod", "aa", [](Call& call) { return fold_integers(call, '%'); }},
    {"sprig_add1f", "a",
     [](Call& call) { return fold_decimals(call, '+', std::array{call[0], Value::integer(1)}); }},
    {"sprig_addf", "a*", [](Call& call) { return fold_decimals(call, '+', call.from(0)); }},
    {"sprig_subf", "aa*", [](Call& call) { return fold_decimals(call, '-', call.from(0)); }},
    {"sprig_mulf", "aa*", [](Call& call) { return fold_decimals(call, '*', call.from(0)); }},
    {"sprig_divf", "aa*", [](Call& call) { return fold_decimals(call, '/', call.from(0)); }},
    {"sprig_min sprig_max sprig_biggest", "aa*",
     [](Call& call) { return int64_of(extreme_of_all(call, loose_integer)); }},
    {"sprig_minf sprig_maxf", "aa*",
     [](Call& call) { return Value::floating(extreme_of_all(call, loose_float)); }},
    {"sprig_ceil", "a", [](Call& call) { return Value::floating(std::ceil(loose_float(call[0]))); }},
    {"sprig_floor", "a", [](Call& call) { return Value::floating(std::floor(loose_float(call[0]))); }},
    {"sprig_round", "aif*", round_to_places},
    {"sprig_until", "i",
     [](Call& call) { return steps_between(call.heap(), 0, call.integer(0), call.integer(0) < 0 ? -1 : 1); }},
    {"sprig_untilStep", "iii",
     [](Call& call) {
       return steps_between(call.heap(), call.integer(0), call.integer(1), call.integer(2));
     }},
    {"sprig_seq", "i*", sequence_as_text},
    {"sprig_randInt", "ii", random_between},
});

}  // namespace

int64_t loose_integer(const Value& value) {
  if (value.is_whole() || value.kind() == Kind::boolean) return value.as_integer();
  if (value.kind() == Kind::floating) {
    return std::abs(value.as_float()) < 0x1p63 ? static_cast<int64_t>(value.as_float()) : INT64_MIN;
  }
  if (value.kind() != Kind::string) return 0;
  const auto [whole, fraction] = cut(value.as_string(), ".");
  const bool is_round = !fraction.empty() && fraction.find_first_not_of('0') == std::string_view::npos;
  return read_integer(is_round ? whole : value.as_string(), 0).value_or(0);
}

double loose_float(const Value& value) {
  if (value.kind() == Kind::string) return read_float(value.as_string()).value_or(0);
  if (value.kind() == Kind::boolean) return value.as_bool() ? 1 : 0;
  return value.is_whole() || value.kind() == Kind::floating ? value.as_float() : 0;
}

std::span<const Function> math_functions() {
  return math_table;
}

}  // namespace berth::tmpl
