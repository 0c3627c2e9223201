#include "base/shell.hpp"

#include <algorithm>
#include <cctype>

#include "base/text.hpp"

namespace berth {

std::string for_shell(std::string_view word) {
  return "'" + replace_all(word, "'", "'\\''") + "'";
}

std::string shell_word(std::string_view word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./=:,@+").find(static_cast<char>(c)) != std::string::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? std::string(word) : for_shell(word);
}

}  // namespace berth
