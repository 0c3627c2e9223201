#pragma once

#include <optional>
#include <string>

#include "server/edit.hpp"

// Keeping periodic jobs to their schedules.
namespace berth::server {

// Part of every commit. A schedule counts from when it is submitted, changed, enabled or started again.
void settle_timetables(Edit& edit);

// Makes the launch that is due, if one is, and records it in the same change set. Returns when to come
// again, or nothing if no launch is left or the timetable has changed. Until the server `is_informed`, a
// child that seems to run may have ended unheard, so a launch waits for it instead of being skipped.
std::optional<Timestamp> serve_timetable(Edit& edit, Timetable timetable, bool is_informed);

}  // namespace berth::server
