#pragma once

#include <cstdint>

#include "base/fields.hpp"

namespace berth {

// What one evaluation sets out to do with a group's allocations, whether or not there is room.
struct DesiredUpdates {
  int64_t ignore = 0;
  int64_t place = 0;
  int64_t migrate = 0;
  int64_t stop = 0;
  int64_t in_place_update = 0;
  int64_t destructive_update = 0;
  int64_t canary = 0;
  int64_t preemptions = 0;
  int64_t reschedule_now = 0;
  int64_t reschedule_later = 0;
};
BOOST_DESCRIBE_STRUCT(DesiredUpdates, (),
                      (ignore, place, migrate, stop, in_place_update, destructive_update, canary, preemptions,
                       reschedule_now, reschedule_later))

inline bool creates_or_destroys(const DesiredUpdates& updates) {
  return updates.place + updates.migrate + updates.stop + updates.destructive_update + updates.canary > 0;
}

}  // namespace berth
