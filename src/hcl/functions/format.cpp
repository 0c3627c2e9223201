#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/function.hpp"
#include "hcl/unicode.hpp"
#include "hcl/value_json.hpp"

namespace berth::hcl {
namespace {

// %[flags][width][.precision][[argument]]letter
struct Verb {
  std::string_view flags;
  size_t width = 0;
  std::optional<size_t> precision;
  size_t argument = 0;  // From 1.
  char letter = 0;

  bool has(char flag) const { return flags.find(flag) != std::string_view::npos; }
};

bool take_symbol(std::string_view& rest, char symbol) {
  if (!rest.starts_with(symbol)) return false;
  rest.remove_prefix(1);
  return true;
}

// Held just above the largest text, so that the budget refuses it.
size_t take_count(std::string_view& rest) {
  size_t count = 0;
  for (; !rest.empty() && is_digit(rest.front()); rest.remove_prefix(1)) {
    count = std::min(max_value_bytes + 1, count * 10 + static_cast<size_t>(rest.front() - '0'));
  }
  return count;
}

Verb take_verb(std::string_view& rest, size_t next_argument) {
  Verb verb{.flags = rest.substr(0, rest.find_first_not_of("0#-+ ")), .argument = next_argument};
  rest.remove_prefix(verb.flags.size());
  verb.width = take_count(rest);
  if (take_symbol(rest, '.')) verb.precision = take_count(rest);
  if (take_symbol(rest, '[')) {
    verb.argument = take_count(rest);
    if (verb.argument == 0 || !take_symbol(rest, ']'))
      throw CallError{"an argument is picked with %[1]s, counting from 1", 0};
  }
  if (rest.empty() || !is_ascii_letter(rest.front())) {
    throw CallError{"a \"%\" needs a letter after it; write \"%%\" for the sign itself", 0};
  }
  verb.letter = rest.front();
  rest.remove_prefix(1);
  return verb;
}

std::string pad_text(const Verb& verb, const std::string& text) {
  const size_t length = verb.width == 0 ? 0 : count_graphemes(text);
  const std::string padding(verb.width - std::min(verb.width, length), verb.has('0') ? '0' : ' ');
  return verb.has('-') ? text + padding : padding + text;
}

std::string pad_number(const Verb& verb, const std::string& prefix, const std::string& digits,
                       bool may_use_zeros) {
  const size_t missing = verb.width - std::min(verb.width, prefix.size() + digits.size());
  if (verb.has('-')) return prefix + digits + std::string(missing, ' ');
  if (verb.has('0') && may_use_zeros) return prefix + std::string(missing, '0') + digits;
  return std::string(missing, ' ') + prefix + digits;
}

std::string sign_of(const Verb& verb, const Number& number) {
  if (number.sign() < 0) return "-";
  if (verb.has('+')) return "+";
  if (verb.has(' ')) return " ";
  return number.is_infinite() ? "+" : "";
}

std::string format_whole(const Verb& verb, const Number& number) {
  if (!number.is_whole()) throw CallError{fmt::format("%{} needs a whole number", verb.letter)};
  if (verb.precision == 0U && number.sign() == 0) return "";
  constexpr std::string_view letters = "dboxX";
  constexpr std::array bases{10, 2, 8, 16, 16};
  constexpr std::array prefixes{"", "0b", "0", "0x", "0X"};
  const size_t style = letters.find(verb.letter);
  std::string digits = number.whole_digits(bases[style]);
  if (verb.letter == 'X') digits = to_upper(digits);
  digits.insert(0, std::max(digits.size(), verb.precision.value_or(0)) - digits.size(), '0');
  return pad_number(verb, sign_of(verb, number) + (verb.has('#') ? prefixes[style] : ""), digits,
                    !verb.precision);
}

std::string scientific(Number::Decimal decimal, size_t decimals) {
  const int exponent = decimal.digits.empty() ? 0 : decimal.point - 1;
  decimal.point = 1;
  return fmt::format("{}e{:+03}", decimal.fixed(decimals), exponent);
}

// %g: whichever of %e and %f suits the exponent, with no final zeros.
std::string general(const Number& number, std::optional<size_t> precision) {
  Number::Decimal decimal = precision ? number.exact_decimal() : number.shortest_decimal();
  int widest = 6;
  if (precision) {
    widest = std::max(1, static_cast<int>(*precision));
    decimal.round(widest);
  }
  const auto count = static_cast<int>(decimal.digits.size());
  const int exponent = decimal.point - 1;
  if (count > 0 && (exponent < -4 || exponent >= widest))
    return scientific(decimal, decimal.digits.size() - 1);
  return decimal.fixed(static_cast<size_t>(std::max(0, count - decimal.point)));
}

std::string format_real(const Verb& verb, const Number& number) {
  if (number.is_infinite()) return pad_number(verb, sign_of(verb, number), "Inf", false);
  const size_t decimals = verb.precision.value_or(6);
  Number::Decimal decimal = number.exact_decimal();
  std::string digits;
  if (verb.letter == 'f') {
    decimal.round(decimal.point + static_cast<int>(decimals));
    digits = decimal.fixed(decimals);
  } else if (verb.letter == 'e' || verb.letter == 'E') {
    decimal.round(1 + static_cast<int>(decimals));
    digits = scientific(decimal, decimals);
  } else {
    digits = general(number, verb.precision);
  }
  return pad_number(verb, sign_of(verb, number), verb.letter < 'a' ? to_upper(digits) : digits, true);
}

std::string format_text(const Verb& verb, const Value& value) {
  std::string text = Call::take(to_text(value));
  if (verb.precision > 0U) text.resize(text.size() - skip_graphemes(text, *verb.precision).size());
  return pad_text(verb, verb.letter == 'q' ? Call::take(value_to_json(Value::string(text))) : text);
}

std::string format_any(const Verb& verb, const Value& value) {
  if (!verb.has('#') && value.is_string()) return pad_text(verb, value.as_string());
  if (!verb.has('#') && value.is_number())
    return pad_text(verb, format_real({.letter = 'g'}, value.as_number()));
  return pad_text(verb, Call::take(value_to_json(value)));
}

std::string format_value(const Verb& verb, const Value& value) {
  const auto is_one_of = [&](std::string_view letters) {
    return letters.find(verb.letter) != std::string_view::npos;
  };
  if (is_one_of("v")) return format_any(verb, value);
  if (is_one_of("sq")) return format_text(verb, value);
  if (is_one_of("t")) return Call::take(to_bool(value)) ? "true" : "false";
  if (is_one_of("dboxX")) return format_whole(verb, Call::take(to_number(value)));
  if (is_one_of("eEfgG")) return format_real(verb, Call::take(to_number(value)));
  throw CallError{fmt::format("%{} is not a known verb", verb.letter), 0};
}

std::string format_all(Call& call, std::string_view rest, const Value::Items& values) {
  std::string result;
  size_t next_argument = 1;
  size_t highest_used = 0;
  call.reserve(rest.size());
  while (!rest.empty()) {
    const std::string_view plain = rest.substr(0, rest.find('%'));
    call.append(result, plain);
    rest.remove_prefix(plain.size());
    if (!take_symbol(rest, '%')) break;
    if (take_symbol(rest, '%')) {
      call.append(result, "%");
      continue;
    }
    const Verb verb = take_verb(rest, next_argument);
    if (verb.argument > values.size()) {
      throw CallError{
          fmt::format("the format uses value {}, but only {} given", verb.argument, values.size()), 0};
    }
    const Value& value = values[verb.argument - 1];
    call.reserve(std::max(verb.width, verb.precision.value_or(0)));
    call.spend(4 * value.element_count() + value.byte_count() / bytes_per_work);
    call.append(result, format_value(verb, value));
    next_argument = verb.argument + 1;
    highest_used = std::max(highest_used, verb.argument);
  }
  if (highest_used < values.size()) throw CallError{"the format does not use this value", highest_used + 1};
  return result;
}

Value format_one(Call& call) {
  Value::Items values;
  for (size_t index = 1; index < call.size(); ++index) {
    values.push_back(call.nullable(index));
  }
  return Value::string(format_all(call, call.text(0), values));
}

Value format_list(Call& call) {
  std::optional<size_t> length;
  for (size_t index = 1; index < call.size(); ++index) {
    if (!call.nullable(index).is_sequence()) continue;
    const size_t size = call.sequence(index).size();
    if (length.value_or(size) != size) throw CallError{"the lists must all have the same length", index};
    length = size;
  }
  const std::string pattern = call.text(0);
  std::vector<std::string> results;
  while (results.size() < length.value_or(1)) {
    call.spend(call.size());
    Value::Items values;
    for (size_t index = 1; index < call.size(); ++index) {
      const Value& argument = call.nullable(index);
      values.push_back(argument.is_sequence() ? argument.items()[results.size()] : argument);
    }
    results.push_back(format_all(call, pattern, values));
  }
  return list_of_strings(results);
}

constexpr std::array format_table{
    Function{"format", 1, many, format_one},
    Function{"formatlist", 1, many, format_list},
};

}  // namespace

std::span<const Function> format_functions() {
  return format_table;
}

}  // namespace berth::hcl
