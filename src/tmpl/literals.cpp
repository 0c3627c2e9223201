#include "tmpl/literals.hpp"

#include "base/utf8.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

struct Character {
  char32_t code;
  bool is_byte = false;
};

std::optional<Character> take_numbered_escape(std::string_view& rest, size_t digits, int base, bool is_byte) {
  const auto code = rest.size() < digits ? std::nullopt : read_unsigned(rest.substr(0, digits), base);
  if (!code || *code > (is_byte ? 0xff : 0x10ffff) || (*code >= 0xd800 && *code <= 0xdfff))
    return std::nullopt;
  rest.remove_prefix(digits);
  return Character{static_cast<char32_t>(*code), is_byte};
}

std::optional<Character> take_character(std::string_view& rest, char quote) {
  if (!rest.starts_with('\\')) return Character{take_code(rest)};
  rest.remove_prefix(1);
  if (rest.empty()) return std::nullopt;
  const char letter = rest.front();
  if (is_ascii_digit(letter)) return take_numbered_escape(rest, 3, 8, true);
  rest.remove_prefix(1);
  if (letter == 'x') return take_numbered_escape(rest, 2, 16, true);
  if (letter == 'u' || letter == 'U') return take_numbered_escape(rest, letter == 'u' ? 4 : 8, 16, false);
  if (letter == quote || letter == '\\') return Character{static_cast<char32_t>(letter)};
  const size_t known = std::string_view("abtnvfr").find(letter);
  if (known == std::string_view::npos) return std::nullopt;
  return Character{static_cast<char32_t>('\a' + known)};
}

// "2i" or "1+2i", without the "i".
std::optional<Value> read_complex_literal(std::string_view written) {
  if (const std::optional<double> alone = read_float(written)) return Value::complex(0, *alone);
  for (size_t at = 1; at < written.size(); ++at) {
    if (written[at] != '+' && written[at] != '-') continue;
    const std::optional<double> real = read_float(written.substr(0, at));
    const std::optional<double> imaginary = read_float(written.substr(at));
    if (real && imaginary) return Value::complex(*real, *imaginary);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> read_string_literal(std::string_view written) {
  std::string_view rest = written.substr(1, written.size() - 2);
  std::string text;
  if (written.front() == '`') {
    text = rest;
    std::erase(text, '\r');
    return text;
  }
  while (!rest.empty()) {
    const std::optional<Character> character = take_character(rest, '"');
    if (!character) return std::nullopt;
    character->is_byte ? text.push_back(static_cast<char>(character->code))
                       : append_utf8(text, character->code);
  }
  return text;
}

std::optional<Value> read_character_literal(std::string_view written) {
  std::string_view rest = written.substr(1, written.size() - 2);
  const std::optional<Character> character = rest.empty() ? std::nullopt : take_character(rest, '\'');
  if (!character || !rest.empty()) return std::nullopt;
  return Value::integer(character->code);
}

std::optional<Value> read_number_literal(std::string_view written) {
  if (written.ends_with('i')) return read_complex_literal(without_suffix(written, "i"));
  if (const std::optional<int64_t> whole = read_integer(written, 0)) return Value::integer(*whole);
  if (const std::optional<uint64_t> large = read_unsigned(written, 0)) return Value::unsigned_integer(*large);
  if (written.find_first_of(".eEpP") == std::string_view::npos) return std::nullopt;
  const std::optional<double> number = read_float(written);
  return number ? std::optional(Value::floating(*number)) : std::nullopt;
}

}  // namespace berth::tmpl
