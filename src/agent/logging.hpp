#pragma once

#include <cstdint>
#include <string>

#include "base/result.hpp"

namespace berth::agent {

inline constexpr int64_t max_rotated_log_files = 1000;

struct LogOptions {
  bool json = false;
  std::string file;           // Besides standard output. One that ends in a slash is a directory.
  int64_t rotate_bytes = 0;   // 0 for never.
  int64_t rotated_files = 0;  // 0 for as many as may be.
};

// Installs the sink of base/log.hpp.
Status start_logging(const LogOptions& options);

}  // namespace berth::agent
