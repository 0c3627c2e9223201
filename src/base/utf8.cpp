#include "base/utf8.hpp"

#include <array>

namespace berth {

CodePoint first_code_point(std::string_view text) {
  constexpr CodePoint malformed{0xfffd, 1, false};
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1, true};
  if (lead < 0xc2 || lead > 0xf4) return malformed;

  size_t length = 2;
  if (lead >= 0xe0) length = 3;
  if (lead >= 0xf0) length = 4;
  if (text.size() < length) return malformed;
  char32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return malformed;
    code = (code << 6) | (next & 0x3f);
  }
  constexpr std::array<char32_t, 5> smallest_of_length{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  if (code < smallest_of_length[length] || code > 0x10ffff || surrogate) return malformed;
  return {code, length, true};
}

void append_utf8(std::string& text, char32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  int following = 1;
  if (code >= 0x800) following = 2;
  if (code >= 0x10000) following = 3;
  text += static_cast<char>((0xff80U >> following) | (code >> (6 * following)));
  while (following-- > 0) {
    text += static_cast<char>(0x80 | ((code >> (6 * following)) & 0x3f));
  }
}

bool is_valid_utf8(std::string_view text) {
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (!point.valid) return false;
    text.remove_prefix(point.length);
  }
  return true;
}

}  // namespace berth
