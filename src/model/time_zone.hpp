#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"

namespace berth {

// The rules of one place's clocks. Both interfaces may be used from any thread.
class TimeZone {
 public:
  virtual ~TimeZone() = default;

  // How far its clocks are ahead of UTC.
  virtual std::chrono::seconds offset_at(std::chrono::sys_seconds time) const = 0;

  // The first second after `time` that has another offset. Nothing if none is planned.
  virtual std::optional<std::chrono::sys_seconds> next_change(std::chrono::sys_seconds time) const = 0;
};

class TimeZones {
 public:
  virtual ~TimeZones() = default;

  // By a name such as "Europe/Rome". The error is `unavailable` if there is no database to ask.
  virtual Result<Ref<TimeZone>> find(std::string_view name) const = 0;
};

}  // namespace berth
