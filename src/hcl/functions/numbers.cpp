#include <array>
#include <cmath>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/function.hpp"

namespace berth::hcl {
namespace {

Value from_double(double result) {
  const std::optional<Number> number = Number::from_double(result);
  if (!number) throw CallError{"the result is not a real number"};
  return Value::number(*number);
}

Value absolute(Call& call) {
  const Number number = call.number(0);
  return Value::number(number.sign() < 0 ? number.negated() : number);
}

Value logarithm(Call& call) {
  return from_double(std::log(call.number(0).to_double()) / std::log(call.number(1).to_double()));
}

// By repeated squaring, which rounds as Nomad does; std::pow often differs in the last digit.
double raise(double base, double exponent) {
  constexpr double largest_squared = 1 << 20;
  const double estimate = std::pow(base, exponent);
  if (!std::isnormal(estimate) || !std::isnormal(base) || std::abs(exponent) > largest_squared)
    return estimate;
  if (std::abs(exponent) == 0.5) return exponent > 0 ? std::sqrt(base) : 1 / std::sqrt(base);
  double whole = 0;
  double fraction = std::modf(std::abs(exponent), &whole);
  if (fraction > 0.5) {
    --fraction;
    ++whole;
  }
  double result = fraction == 0 ? 1 : std::exp(fraction * std::log(base));
  double square = base;
  for (auto rest = static_cast<int>(whole); rest > 0; rest /= 2) {
    if (rest % 2 == 1) result *= square;
    square *= square;
  }
  if (!std::isnormal(result)) return estimate;
  return exponent < 0 ? 1 / result : result;
}

Value power(Call& call) {
  return from_double(raise(call.number(0).to_double(), call.number(1).to_double()));
}

Value extreme(Call& call, bool greatest) {
  Number best = call.number(0);
  for (size_t index = 1; index < call.size(); ++index) {
    const Number next = call.number(index);
    if (greatest ? next > best : next < best) best = next;
  }
  return Value::number(best);
}

Value parse_int(Call& call) {
  if (!call.value(0).is_string()) throw CallError{"expected a string, got " + call.value(0).describe(), 0};
  const auto base = static_cast<int>(call.integer(1, 2, 62));
  const std::optional<Number> number = Number::parse_whole(call.text(0), base);
  if (!number)
    throw CallError{fmt::format("{} is not a whole number in base {}", quote(call.text(0)), base), 0};
  return Value::number(*number);
}

constexpr std::array number_table{
    Function{"abs", 1, 1, absolute},
    Function{"ceil", 1, 1, [](Call& call) { return Value::number(call.number(0).ceil()); }},
    Function{"floor", 1, 1, [](Call& call) { return Value::number(call.number(0).floor()); }},
    Function{"log", 2, 2, logarithm},
    Function{"max", 1, many, [](Call& call) { return extreme(call, true); }},
    Function{"min", 1, many, [](Call& call) { return extreme(call, false); }},
    Function{"parseint", 2, 2, parse_int},
    Function{"pow", 2, 2, power},
    Function{"signum", 1, 1, [](Call& call) { return Value::integer(call.number(0).sign()); }},
};

}  // namespace

std::span<const Function> number_functions() {
  return number_table;
}

}  // namespace berth::hcl
