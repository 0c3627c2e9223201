#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace berth::hcl {

constexpr bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

constexpr bool is_ascii_letter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool starts_identifier(char32_t code);
bool continues_identifier(char32_t code);
bool is_space(char32_t code);

std::string_view trim_leading_space(std::string_view text);
std::string_view trim_trailing_space(std::string_view text);

// The composed form (NFC), which every string value has. Text that is not UTF-8 stays as it is.
std::string normalized(std::string text);

// A grapheme is what a reader takes for one character. The first's length in bytes; 0 for no text.
size_t first_grapheme_length(std::string_view text);
size_t count_graphemes(std::string_view text);
// The text after its first `count` graphemes.
std::string_view skip_graphemes(std::string_view text, size_t count);

}  // namespace berth::hcl
