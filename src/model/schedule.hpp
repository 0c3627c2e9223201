#pragma once

#include <optional>
#include <vector>

#include "base/time.hpp"
#include "model/cron.hpp"
#include "model/job.hpp"
#include "model/job_finding.hpp"
#include "model/time_zone.hpp"

namespace berth {

// The moments at which a periodic job is launched.
class Schedule {
 public:
  // Without `zones`, only UTC is known.
  static Result<Schedule> of(const PeriodicConfig& periodic, const TimeZones* zones);

  // Nothing if no launch is left. A time of day that the zone's clocks leap over does not come that day,
  // and one that they pass twice comes twice.
  std::optional<Timestamp> next_after(Timestamp time) const;

 private:
  std::optional<std::chrono::sys_seconds> next_at_offset(std::chrono::sys_seconds time,
                                                         std::chrono::seconds offset) const;

  std::vector<Cron> crons_;
  Ref<TimeZone> zone_;  // Null for UTC.
};

// Whether its `periodic` block is in force. That of a parameterized job is for the jobs dispatched from it.
bool launches_by_the_clock(const Job& job);

// What validate_job() cannot know. `without_database` is how much it matters if no zone can be looked up.
void check_time_zone(const Job& job, const TimeZones* zones, Severity without_database,
                     JobFindings& findings);

}  // namespace berth
