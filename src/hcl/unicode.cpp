#include "hcl/unicode.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include <utf8proc.h>

#include "base/utf8.hpp"

namespace berth::hcl {
namespace {

utf8proc_category_t category(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

bool is_mark(char32_t code) {
  return category(code) == UTF8PROC_CATEGORY_MN || category(code) == UTF8PROC_CATEGORY_MC;
}

// Ordering a run of marks takes quadratic time, and no language needs a long one.
bool may_be_normalized(std::string_view text) {
  constexpr int longest_run = 30;
  int run = 0;
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    run = is_mark(point.code) ? run + 1 : 0;
    if (!point.valid || run > longest_run) return false;
    text.remove_prefix(point.length);
  }
  return true;
}

}  // namespace

bool starts_identifier(char32_t code) {
  if (code < 0x80) return code == '_' || is_ascii_letter(static_cast<char>(code));
  const utf8proc_category_t kind = category(code);
  return (kind >= UTF8PROC_CATEGORY_LU && kind <= UTF8PROC_CATEGORY_LO) || kind == UTF8PROC_CATEGORY_NL;
}

bool continues_identifier(char32_t code) {
  if (starts_identifier(code)) return true;
  if (code < 0x80) return code == '-' || is_digit(static_cast<char>(code));
  return is_mark(code) || category(code) == UTF8PROC_CATEGORY_ND || category(code) == UTF8PROC_CATEGORY_PC;
}

bool is_space(char32_t code) {
  if (code < 0x80) return code == ' ' || (code >= '\t' && code <= '\r');
  return code == 0x85 || (category(code) >= UTF8PROC_CATEGORY_ZS && category(code) <= UTF8PROC_CATEGORY_ZP);
}

std::string_view trim_leading_space(std::string_view text) {
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (!is_space(point.code)) break;
    text.remove_prefix(point.length);
  }
  return text;
}

std::string_view trim_trailing_space(std::string_view text) {
  size_t kept = 0;
  for (size_t at = 0; at < text.size();) {
    const CodePoint point = first_code_point(text.substr(at));
    at += point.length;
    if (!is_space(point.code)) kept = at;
  }
  return text.substr(0, kept);
}

std::string normalized(std::string text) {
  constexpr unsigned char first_lead_that_composes = 0xcc;
  const bool plain = std::ranges::all_of(
      text, [](char byte) { return static_cast<unsigned char>(byte) < first_lead_that_composes; });
  if (plain || !may_be_normalized(text)) return text;
  utf8proc_uint8_t* output = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &output,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(output, &std::free);
  if (length >= 0) text.assign(reinterpret_cast<const char*>(output), static_cast<size_t>(length));
  return text;
}

size_t first_grapheme_length(std::string_view text) {
  if (text.empty()) return 0;
  CodePoint previous = first_code_point(text);
  size_t length = previous.length;
  utf8proc_int32_t state = 0;
  while (length < text.size()) {
    const CodePoint next = first_code_point(text.substr(length));
    if (utf8proc_grapheme_break_stateful(static_cast<utf8proc_int32_t>(previous.code),
                                         static_cast<utf8proc_int32_t>(next.code), &state)) {
      break;
    }
    length += next.length;
    previous = next;
  }
  return length;
}

size_t count_graphemes(std::string_view text) {
  size_t count = 0;
  for (; !text.empty(); ++count) {
    text.remove_prefix(first_grapheme_length(text));
  }
  return count;
}

std::string_view skip_graphemes(std::string_view text, size_t count) {
  for (; count > 0 && !text.empty(); --count) {
    text.remove_prefix(first_grapheme_length(text));
  }
  return text;
}

}  // namespace berth::hcl
