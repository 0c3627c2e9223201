#pragma once

#include "model/time_zone.hpp"

namespace berth::tzdb {

// The machine's tz database: /usr/share/zoneinfo, or $TZDIR. "Local" is the machine's own zone.
// A zone is read when it is first asked for, and kept until the process ends.
Ref<TimeZones> system_zones();

}  // namespace berth::tzdb
