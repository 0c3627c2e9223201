#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"
#include "base/values.hpp"

namespace berth::artifacts {

struct Download {
  std::string url;
  StringMap headers;
  bool insecure = false;
  Duration timeout{};     // Zero for none.
  int64_t max_bytes = 0;  // Likewise.
};

// Blocks, follows redirects, and passes on the body of a success in pieces. The error is `too_large` if
// there is more than `max_bytes`.
Status download(const Download& what, const std::function<Status(std::string_view piece)>& take);

}  // namespace berth::artifacts
