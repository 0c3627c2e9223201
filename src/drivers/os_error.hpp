#pragma once

#include <cerrno>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::drivers {

// "cannot WHAT: no such file or directory"
inline Error os_error(std::string_view what, int number) {
  return failure("cannot {}: {}", what, errno_text(number));
}

// The same for errno, with the name of a file: `cannot WHAT "NAME": ...`.
inline Error os_error(std::string_view what, std::string_view name) {
  const int number = errno;
  return os_error(fmt::format("{} {}", what, quote(name)), number);
}

}  // namespace berth::drivers
