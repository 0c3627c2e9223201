#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace berth {

// For a command that is shown to be pasted: the word, quoted if a shell would act on it.
inline std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./=:,@+").find(static_cast<char>(c)) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  return "'" + replace_all(word, "'", R"('\'')") + "'";
}

}  // namespace berth
