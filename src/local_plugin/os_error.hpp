#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"
#include "runtime/descriptor.hpp"

namespace berth::local_plugin {

// From errno: `cannot open "/a/b": permission denied`.
inline Error cannot(std::string_view verb, const std::string& path) {
  const std::string cause = errno_text();
  return failure("cannot {} {}: {}", verb, quote(path), cause);
}

}  // namespace berth::local_plugin
