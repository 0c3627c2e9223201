#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "tmpl/heap.hpp"

// Text as Go's strings, unicode and strconv packages treat it.
namespace berth::tmpl {

constexpr bool is_ascii_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

constexpr bool is_word_byte(char c) {
  return is_ascii_letter(c) || is_ascii_digit(c) || c == '_';
}

bool is_letter(char32_t code);
bool is_digit(char32_t code);
bool is_space(char32_t code);
bool is_printable(char32_t code);
bool is_upper(char32_t code);
bool is_lower(char32_t code);
char32_t upper_of(char32_t code);
char32_t lower_of(char32_t code);

// Removes the first code point from `text`, which must not be empty.
char32_t take_code(std::string_view& text);
size_t count_codes(std::string_view text);

// Takes linear time, unlike std::string_view::find.
size_t find_text(std::string_view text, std::string_view part);
// What comes before and after the first `separator`. All of the text is before one that is not there.
std::pair<std::string_view, std::string_view> cut(std::string_view text, std::string_view separator);

std::string_view without_prefix(std::string_view text, std::string_view prefix);
std::string_view without_suffix(std::string_view text, std::string_view suffix);
std::string_view trim_space(std::string_view text);
std::string_view trim_any(std::string_view text, std::string_view characters);

// These give views of `text`. An empty separator lies between code points. `most` < 0 is no limit.
Value split_text(Heap& heap, std::string_view text, std::string_view separator, int64_t most = -1);
Value join_texts(Heap& heap, std::span<const Value> texts, std::string_view separator);
Value replace_text(Heap& heap, std::string_view text, std::string_view from, std::string_view to);
Value map_codes(Heap& heap, std::string_view text, char32_t (*change)(char32_t));

std::string hex_of(std::string_view bytes);
// Percent-encodes all but letters, digits, "-_.~" and those in `kept`.
std::string escape_url(std::string_view text, std::string_view kept = "");
std::optional<std::string> unescape_url(std::string_view text);

// Base 0 reads the prefixes 0x, 0o, 0b and 0, and allows underscores between digits.
std::optional<uint64_t> read_unsigned(std::string_view text, int base = 10);
std::optional<int64_t> read_integer(std::string_view text, int base = 10);
std::optional<double> read_float(std::string_view text);

}  // namespace berth::tmpl
