#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "tmpl/print.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

bool has_verb(const Format& format, std::u32string_view verbs) {
  return verbs.find(format.verb) != std::u32string_view::npos;
}

void print_padded(Buffer& out, std::string_view text, const Format& format, bool may_use_zeros = true) {
  const size_t missing = format.width == 0 ? 0 : format.width - std::min(format.width, count_codes(text));
  if (!format.minus) out.repeat(format.zero && may_use_zeros ? "0" : " ", missing);
  out.add(text);
  if (format.minus) out.repeat(" ", missing);
}

std::string sign_for(bool negative, const Format& format) {
  if (negative) return "-";
  if (format.plus) return "+";
  return format.space ? " " : "";
}

std::string go_quoted(Heap& heap, std::string_view text, char mark, bool ascii_only) {
  heap.spend_on_text(text.size());
  Buffer quoted(heap);
  quoted.add(mark);
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    const uint32_t code = point.valid ? point.code : static_cast<unsigned char>(text.front());
    if (code == static_cast<uint32_t>(mark) || code == '\\') quoted.add('\\');
    if (point.valid && is_printable(code) && (code < 0x80 || !ascii_only)) {
      quoted.add(text.substr(0, point.length));
    } else if (code >= '\a' && code <= '\r') {
      quoted.add(std::string{'\\', "abtnvfr"[code - '\a']});
    } else if (code < 0x80 || !point.valid) {
      quoted.add(fmt::format("\\x{:02x}", code));
    } else {
      quoted.add(code < 0x10000 ? fmt::format("\\u{:04x}", code) : fmt::format("\\U{:08x}", code));
    }
    text.remove_prefix(point.length);
  }
  quoted.add(mark);
  return quoted.take();
}

bool suits_backquotes(std::string_view text) {
  const auto is_unfit = [](char c) { return c == '`' || c == 0x7f || (c >= 0 && c < ' ' && c != '\t'); };
  return std::ranges::none_of(text, is_unfit) && is_valid_utf8(text) &&
         text.find("\ufeff") == std::string_view::npos;
}

std::string spelled_in_hex(Heap& heap, std::string_view bytes, const Format& format) {
  heap.spend(bytes.size() / 2);
  Buffer text(heap);
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (format.space && at > 0) text.add(' ');
    if (format.sharp && (format.space || at == 0)) text.add("0x");
    text.add(hex_of(bytes.substr(at, 1)));
  }
  return format.verb == 'X' ? to_upper(text.text()) : text.take();
}

bool print_string(Buffer& out, std::string_view text, const Format& format) {
  if (!has_verb(format, U"vsqxX")) return false;
  if (has_verb(format, U"xX")) {
    print_padded(out,
                 spelled_in_hex(out.heap(), text.substr(0, format.precision.value_or(text.size())), format),
                 format);
    return true;
  }
  if (format.precision) {
    std::string_view rest = text;
    for (size_t count = 0; count < *format.precision && !rest.empty(); ++count) {
      take_code(rest);
    }
    text.remove_suffix(rest.size());
  }
  if (format.verb != 'q' && !format.as_source) {
    print_padded(out, text, format);
  } else if (format.sharp && suits_backquotes(text)) {
    print_padded(out, fmt::format("`{}`", text), format);
  } else {
    print_padded(out, go_quoted(out.heap(), text, '"', format.plus), format);
  }
  return true;
}

void print_character(Buffer& out, uint64_t number, const Format& format) {
  const bool is_valid = number <= 0x10ffff && (number < 0xd800 || number > 0xdfff);
  std::string character;
  append_utf8(character, is_valid ? static_cast<char32_t>(number) : 0xfffd);
  if (format.verb == 'c') return print_padded(out, character, format);
  if (format.verb == 'q')
    return print_padded(out, go_quoted(out.heap(), character, '\'', format.plus), format);
  std::string text = fmt::format("U+{:0{}X}", number, std::max<size_t>(4, format.precision.value_or(0)));
  if (format.sharp && is_valid && is_printable(static_cast<char32_t>(number))) text += " '" + character + "'";
  print_padded(out, text, format, false);
}

bool print_whole(Buffer& out, const Value& value, const Format& format) {
  if (has_verb(format, U"cqU")) {
    print_character(out, value.as_unsigned(), format);
    return true;
  }
  if (!has_verb(format, U"vdboOxX")) return false;
  const bool negative = value.kind() == Kind::integer && value.as_integer() < 0;
  const uint64_t size = negative ? 0 - value.as_unsigned() : value.as_unsigned();
  if (size == 0 && format.precision == 0U) {
    out.repeat(" ", format.width);
    return true;
  }
  const bool is_hex_source = format.as_source && value.kind() == Kind::unsigned_integer;
  int base = format.verb == 'b' ? 2 : 10;
  if (has_verb(format, U"oO")) base = 8;
  if (has_verb(format, U"xX") || is_hex_source) base = 16;
  std::array<char, 64> room{};
  std::string digits(room.data(), std::to_chars(room.begin(), room.end(), size, base).ptr);
  const std::string sign = sign_for(negative, format);
  const size_t zero_width = format.zero && !format.minus && format.width > 0 ? format.width - sign.size() : 0;
  digits.insert(0, std::max(format.precision.value_or(zero_width), digits.size()) - digits.size(), '0');
  if (format.sharp || is_hex_source) {
    if (base == 8 && !digits.starts_with('0')) digits.insert(0, "0");
    if (base == 2 || base == 16) digits.insert(0, base == 2 ? "0b" : "0x");
  }
  if (format.verb == 'O') digits.insert(0, "0o");
  print_padded(out, sign + (format.verb == 'X' ? to_upper(digits) : digits), format, false);
  return true;
}

// `size` is finite and not negative.
std::string float_digits(double size, const Format& format) {
  if (format.verb == 'b') {
    const int exponent = size < 0x1p-1022 ? -1074 : std::ilogb(size) - 52;
    return fmt::format("{:.0f}p{:+}", std::ldexp(size, -exponent), exponent);
  }
  const bool is_hex = has_verb(format, U"xX");
  const bool is_general = has_verb(format, U"vgG");
  if (is_general && !format.precision && !format.sharp) return shortest_float(size);
  int precision = format.precision ? static_cast<int>(*format.precision) : (is_hex ? -1 : 6);
  if (is_general && !format.precision) {
    const std::string shortest = shortest_float(size, 0, 0);
    precision = std::max(precision, static_cast<int>(shortest.find('e')) - 1);
  }
  char letter = static_cast<char>(lower_of(format.verb));
  if (is_general || is_hex) letter = is_hex ? 'a' : 'g';
  const std::string directive = fmt::format("%{}.*{}", format.sharp ? "#" : "", letter);
  std::string digits(static_cast<size_t>(precision + 400), '\0');
  digits.resize(
      static_cast<size_t>(std::snprintf(digits.data(), digits.size(), directive.c_str(), precision, size)));
  if (is_hex && !is_ascii_digit(digits[digits.size() - 2])) digits.insert(digits.size() - 1, "0");
  return digits;
}

bool print_float(Buffer& out, double number, const Format& format) {
  if (!has_verb(format, U"vbeEfFgGxX")) return false;
  if (!std::isfinite(number)) {
    const std::string sign = sign_for(number < 0, format);
    print_padded(out, std::isnan(number) ? sign + "NaN" : (sign.empty() ? "+" : sign) + "Inf", format, false);
    return true;
  }
  out.heap().spend(4 + format.precision.value_or(0) / 2 + (std::abs(number) > 1e30 ? 40 : 0));
  const std::string sign = sign_for(std::signbit(number), format);
  std::string digits = float_digits(std::abs(number), format);
  if (has_verb(format, U"EGX")) digits = to_upper(digits);
  const size_t length = sign.size() + digits.size();
  if (format.zero && !format.minus && format.width > length) digits.insert(0, format.width - length, '0');
  print_padded(out, sign + digits, format);
  return true;
}

bool print_complex(Buffer& out, const Value& value, Format format) {
  if (!has_verb(format, U"vbeEfFgGxX")) return false;
  out.add('(');
  print_float(out, value.as_float(), format);
  format.plus = true;
  print_float(out, value.imaginary(), format);
  out.add("i)");
  return true;
}

}  // namespace

bool print_scalar(Buffer& out, const Value& value, const Format& format) {
  if (value.is_whole()) return print_whole(out, value, format);
  if (value.kind() == Kind::string) return print_string(out, value.as_string(), format);
  if (value.kind() == Kind::floating) return print_float(out, value.as_float(), format);
  if (value.kind() == Kind::complex) return print_complex(out, value, format);
  if (value.kind() == Kind::boolean && has_verb(format, U"vt")) {
    print_padded(out, value.as_bool() ? "true" : "false", format);
    return true;
  }
  if (format.verb != 'v') return false;
  print_padded(out, value.is_nil() ? "<nil>" : value.type().name, format);
  return true;
}

std::string shortest_float(double number, int low, int high) {
  std::array<char, 32> room{};
  std::string scientific(room.data(),
                         std::to_chars(room.begin(), room.end(), number, std::chars_format::scientific).ptr);
  const auto [mantissa, power] = cut(without_prefix(scientific, "-"), "e");
  const int64_t exponent = read_integer(power).value_or(0);
  if (!std::isfinite(number) || exponent < low || exponent >= high) return scientific;
  std::string digits(mantissa);
  std::erase(digits, '.');
  if (exponent < 0) digits.insert(0, static_cast<size_t>(-exponent), '0');
  const auto whole_digits = static_cast<size_t>(std::max<int64_t>(exponent, 0) + 1);
  digits.size() > whole_digits ? void(digits.insert(whole_digits, ".")) : digits.resize(whole_digits, '0');
  return std::signbit(number) ? "-" + digits : digits;
}

}  // namespace berth::tmpl
