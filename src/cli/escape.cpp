#include "cli/escape.hpp"

#include <utility>

namespace berth::cli {

std::string EscapeFilter::filter(std::string_view typed) {
  std::string passed;
  for (const char key : typed) {
    if (std::exchange(escaped_, false)) {
      leaving_ = key == '.';
      if (leaving_) break;
      if (key != escape_) passed += *escape_;
    } else if (at_line_start_ && key == escape_) {
      escaped_ = true;
      continue;
    }
    passed += key;
    at_line_start_ = key == '\r' || key == '\n';
  }
  return passed;
}

}  // namespace berth::cli
