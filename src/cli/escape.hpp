#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth::cli {

// Watches typed input for the escape character at the start of a line. Followed by a dot it ends the
// session, and typed twice it stands for itself.
class EscapeFilter {
 public:
  explicit EscapeFilter(std::optional<char> escape) : escape_(escape) {}

  // What is to be passed on.
  std::string filter(std::string_view typed);
  bool wants_to_leave() const { return leaving_; }

 private:
  std::optional<char> escape_;
  bool at_line_start_ = true;
  bool escaped_ = false;
  bool leaving_ = false;
};

}  // namespace berth::cli
