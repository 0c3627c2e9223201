#pragma once

#include <string>
#include <string_view>

namespace berth::shim {

// Where the start of a program went wrong, if it did. The reason is in errno.
struct Failure {
  std::string_view step;
  std::string path;

  explicit operator bool() const { return !step.empty(); }
};

}  // namespace berth::shim
