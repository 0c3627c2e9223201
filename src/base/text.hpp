#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

// Every piece, empty ones too. The views point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);

template <class Strings>
std::string join(const Strings& parts, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& part : parts) {
    if (!first) text += separator;
    text += part;
    first = false;
  }
  return text;
}

std::string_view trim(std::string_view text);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// These three know ASCII only.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
bool equal_ignoring_case(std::string_view left, std::string_view right);

// The whole text as a decimal number, or nothing.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_number(std::string_view text);

// The spellings that Go accepts: 1, t, true, 0, f, false, in the usual cases.
std::optional<bool> parse_bool(std::string_view text);

// A user's text, made safe to show in a message: in double quotes, escaped, and cut if very long.
std::string quote(std::string_view text);

// "1 node", "2 nodes".
std::string count_of(int64_t count, std::string_view noun);

}  // namespace berth
