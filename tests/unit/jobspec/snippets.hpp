#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

// Job files in few words. A semicolon stands for a line break.
namespace berth::jobspec {

inline std::string lines(std::string_view text) {
  return replace_all(text, ";", "\n");
}

// The content starts on line 2.
inline std::string in_job(std::string_view content) {
  return lines("job \"j\" {;" + std::string(content) + ";}");
}

// The content starts on line 3.
inline std::string in_group(std::string_view content) {
  return in_job("group \"g\" {;" + std::string(content) + ";}");
}

// The content starts on line 4.
inline std::string in_task(std::string_view content) {
  return in_group("task \"t\" {;" + std::string(content) + ";}");
}

}  // namespace berth::jobspec
