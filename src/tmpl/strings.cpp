#include "tmpl/strings.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <set>

#include <utf8proc.h>

#include "base/utf8.hpp"

namespace berth::tmpl {
namespace {

utf8proc_category_t category_of(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

template <class Predicate>
std::string_view trim_codes(std::string_view text, const Predicate& is_unwanted) {
  for (std::string_view rest = text; !rest.empty() && is_unwanted(take_code(rest));) {
    text = rest;
  }
  while (!text.empty()) {
    size_t start = text.size() - 1;
    while (start > 0 && text.size() - start < 4 && (text[start] & 0xc0) == 0x80) {
      --start;
    }
    if (start + first_code_point(text.substr(start)).length != text.size()) start = text.size() - 1;
    if (!is_unwanted(first_code_point(text.substr(start)).code)) break;
    text = text.substr(0, start);
  }
  return text;
}

bool has_base_prefix(std::string_view text, std::string_view letters) {
  return text.size() > 2 && text[0] == '0' && letters.find(text[1]) != std::string_view::npos;
}

// Nothing if an underscore is not between digits, or between a prefix and a digit.
std::optional<std::string> without_underscores(std::string_view text) {
  const bool is_hex = has_base_prefix(text, "xX");
  const auto is_numeral = [&](char c) { return is_hex ? std::isxdigit(c & 0x7f) != 0 : is_ascii_digit(c); };
  std::string digits;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '_') {
      digits += text[at];
      continue;
    }
    const bool follows = at > 0 && (is_numeral(text[at - 1]) || (at == 2 && has_base_prefix(text, "xXoObB")));
    if (!follows || at + 1 == text.size() || !is_numeral(text[at + 1])) return std::nullopt;
  }
  return digits;
}

// Returns whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

}  // namespace

bool is_letter(char32_t code) {
  return category_of(code) >= UTF8PROC_CATEGORY_LU && category_of(code) <= UTF8PROC_CATEGORY_LO;
}

bool is_digit(char32_t code) {
  return category_of(code) == UTF8PROC_CATEGORY_ND;
}

bool is_space(char32_t code) {
  if (code <= 0x85) return code == ' ' || (code >= '\t' && code <= '\r') || code == 0x85;
  return category_of(code) >= UTF8PROC_CATEGORY_ZS && category_of(code) <= UTF8PROC_CATEGORY_ZP;
}

bool is_printable(char32_t code) {
  if (code < 0x7f) return code >= ' ';
  return category_of(code) >= UTF8PROC_CATEGORY_LU && category_of(code) <= UTF8PROC_CATEGORY_SO;
}

bool is_upper(char32_t code) {
  return category_of(code) == UTF8PROC_CATEGORY_LU;
}

bool is_lower(char32_t code) {
  return category_of(code) == UTF8PROC_CATEGORY_LL;
}

char32_t upper_of(char32_t code) {
  if (code == U'ß') return code;  // utf8proc gives it a capital, and Go does not.
  return static_cast<char32_t>(utf8proc_toupper(static_cast<utf8proc_int32_t>(code)));
}

char32_t lower_of(char32_t code) {
  return static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)));
}

char32_t take_code(std::string_view& text) {
  const CodePoint point = first_code_point(text);
  text.remove_prefix(point.length);
  return point.code;
}

size_t count_codes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) {
    take_code(text);
  }
  return count;
}

size_t find_text(std::string_view text, std::string_view part) {
  if (part.size() <= 4 || text.empty()) return text.find(part);
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
  return found == nullptr ? std::string_view::npos : static_cast<size_t>(found - text.data());
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator) {
  const size_t at = find_text(text, separator);
  if (at == std::string_view::npos) return {text, ""};
  return {text.substr(0, at), text.substr(at + separator.size())};
}

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.substr(text.starts_with(prefix) ? prefix.size() : 0);
}

std::string_view without_suffix(std::string_view text, std::string_view suffix) {
  return text.substr(0, text.size() - (text.ends_with(suffix) ? suffix.size() : 0));
}

std::string_view trim_space(std::string_view text) {
  return trim_codes(text, is_space);
}

std::string_view trim_any(std::string_view text, std::string_view characters) {
  std::set<char32_t> codes;
  while (!characters.empty()) {
    codes.insert(take_code(characters));
  }
  return trim_codes(text, [&](char32_t code) { return codes.contains(code); });
}

Value split_text(Heap& heap, std::string_view text, std::string_view separator, int64_t most) {
  if (most == 0) return Value::zero(types::strings);
  ListBuilder parts(heap);
  if (separator.empty() && text.empty()) return parts.finish(types::strings);
  for (int64_t count = 1; count != most; ++count) {
    const size_t end = separator.empty() ? first_code_point(text).length : find_text(text, separator);
    if (end >= text.size()) break;
    parts.add(Value::view(text.substr(0, end)));
    text.remove_prefix(end + separator.size());
  }
  parts.add(Value::view(text));
  return parts.finish(types::strings);
}

Value join_texts(Heap& heap, std::span<const Value> texts, std::string_view separator) {
  heap.spend(texts.size());
  Buffer joined(heap);
  for (const Value& text : texts) {
    if (&text != texts.data()) joined.add(separator);
    joined.add(text.as_string());
  }
  return joined.finish();
}

Value replace_text(Heap& heap, std::string_view text, std::string_view from, std::string_view to) {
  Buffer result(heap);
  if (from.empty()) result.add(to);
  while (!text.empty()) {
    const size_t end = from.empty() ? first_code_point(text).length : find_text(text, from);
    if (end == std::string_view::npos) break;
    heap.spend(1);
    result.add(text.substr(0, end));
    result.add(to);
    text.remove_prefix(end + from.size());
  }
  result.add(text);
  return result.finish();
}

Value map_codes(Heap& heap, std::string_view text, char32_t (*change)(char32_t)) {
  heap.spend_on_text(text.size());
  Buffer result(heap);
  while (!text.empty()) {
    result.add_code(change(take_code(text)));
  }
  return result.finish();
}

std::string hex_of(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const char byte : bytes) {
    text += digits[(byte >> 4) & 15];
    text += digits[byte & 15];
  }
  return text;
}

std::string escape_url(std::string_view text, std::string_view kept) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string escaped;
  for (const char c : text) {
    if (is_word_byte(c) || c == '-' || c == '.' || c == '~' || kept.find(c) != std::string_view::npos) {
      escaped += c;
    } else {
      escaped += {'%', digits[(c >> 4) & 15], digits[c & 15]};
    }
  }
  return escaped;
}

std::optional<std::string> unescape_url(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      plain += text[at];
      continue;
    }
    const auto byte = at + 2 < text.size() ? read_unsigned(text.substr(at + 1, 2), 16) : std::nullopt;
    if (!byte) return std::nullopt;
    plain += static_cast<char>(*byte);
    at += 2;
  }
  return plain;
}

std::optional<uint64_t> read_unsigned(std::string_view text, int base) {
  if (base == 0) {
    const std::optional<std::string> digits = without_underscores(text);
    if (!digits) return std::nullopt;
    if (has_base_prefix(*digits, "xX")) return read_unsigned(digits->substr(2), 16);
    if (has_base_prefix(*digits, "oO")) return read_unsigned(digits->substr(2), 8);
    if (has_base_prefix(*digits, "bB")) return read_unsigned(digits->substr(2), 2);
    return read_unsigned(*digits, digits->starts_with('0') ? 8 : 10);
  }
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<int64_t> read_integer(std::string_view text, int base) {
  const bool negative = take_sign(text);
  const std::optional<uint64_t> size = read_unsigned(text, base);
  if (!size || *size > uint64_t{INT64_MAX} + (negative ? 1 : 0)) return std::nullopt;
  return static_cast<int64_t>(negative ? 0 - *size : *size);
}

std::optional<double> read_float(std::string_view text) {
  const bool negative = take_sign(text);
  const std::optional<std::string> digits = without_underscores(text);
  if (!digits || digits->empty() || !(is_word_byte(digits->front()) || digits->front() == '.'))
    return std::nullopt;
  const bool lacks_exponent =
      has_base_prefix(*digits, "xX") && digits->find_first_of("pP") == std::string::npos;
  if (lacks_exponent || digits->ends_with(')')) return std::nullopt;
  char* end = nullptr;
  const double number = std::strtod(digits->c_str(), &end);
  const bool overflows = std::isinf(number) && !is_ascii_letter(digits->front());
  if (overflows || end != digits->c_str() + digits->size()) return std::nullopt;
  return negative ? -number : number;
}

}  // namespace berth::tmpl
