#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace berth {

struct CodePoint {
  char32_t code;  // U+FFFD if not valid.
  size_t length;  // In bytes; 1 if not valid.
  bool valid;
};

// `text` must not be empty.
CodePoint first_code_point(std::string_view text);

void append_utf8(std::string& text, char32_t code);
bool is_valid_utf8(std::string_view text);

}  // namespace berth
