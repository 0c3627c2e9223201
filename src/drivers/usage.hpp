#pragma once

#include <cstdint>
#include <optional>

#include "base/time.hpp"

namespace berth::drivers {

// What all processes of a run use. What a driver cannot measure is left unset.
struct Usage {
  // Since the run began.
  std::optional<Duration> user_time;
  std::optional<Duration> system_time;
  std::optional<int64_t> throttled_periods;
  std::optional<Duration> throttled_time;

  // In bytes.
  std::optional<int64_t> memory;
  std::optional<int64_t> peak_memory;
  std::optional<int64_t> rss;
  std::optional<int64_t> cache;
  std::optional<int64_t> swap;
  std::optional<int64_t> mapped_files;
  std::optional<int64_t> kernel_memory;
};

}  // namespace berth::drivers
