#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "base/fields.hpp"

namespace berth::client {

enum class CheckStatus : uint8_t { pending, passing, warning, critical };
BOOST_DESCRIBE_ENUM(CheckStatus, pending, passing, warning, critical)

inline constexpr size_t max_check_output_bytes = 3072;

// What one run of a check has found.
struct CheckOutcome {
  CheckStatus status = CheckStatus::critical;
  std::string output;
  int status_code = 0;  // Of an HTTP answer.
  bool operator==(const CheckOutcome&) const = default;
};

}  // namespace berth::client
