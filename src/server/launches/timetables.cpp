#include "server/launches/timetables.hpp"

#include <algorithm>
#include <tuple>

#include "base/log.hpp"
#include "model/schedule.hpp"
#include "server/launches/children.hpp"

namespace berth::server {
namespace {

// A clock that is set back by less repeats no launch. One that is set back by more was wrong, and the job
// must not lie idle until that time comes again.
constexpr Duration longest_setback = 3h;

constexpr Duration retry_for_time_zone = 1min;
constexpr Duration retry_for_reports = 1s;

bool same_times(const PeriodicConfig& left, const PeriodicConfig& right) {
  return std::tie(left.spec, left.specs, left.time_zone) ==
         std::tie(right.spec, right.specs, right.time_zone);
}

bool would_overlap(const store::State& state, const Job& job) {
  return job.periodic->prohibit_overlap == true && !state.launches().children_of(store::job_key(job)).empty();
}

Status launch_unless_overlapping(Edit& edit, const Job& job, Timestamp time) {
  if (would_overlap(edit.state(), job))
    return invalid("an earlier launch has not ended, and prohibit_overlap is set");
  const Result<DispatchReply> launched = launch_periodic_child(edit, job, time);
  return launched ? Status() : launched.error();
}

}  // namespace

void settle_timetables(Edit& edit) {
  for (const auto& [key, before, after] : edit.changes().of<Job>()) {
    const Ref<Timetable> stored = edit.state().find<Timetable>(key);
    if (!after || !launches_by_the_clock(*after)) {
      if (stored) edit.erase(stored);
    } else if (!stored || !before || !before->periodic || !same_times(*before->periodic, *after->periodic)) {
      edit.put(Timetable{.namespace_ = *after->namespace_,
                         .job_id = *after->id,
                         .served_until = stored ? std::max(stored->served_until, edit.now()) : edit.now()});
    }
  }
}

std::optional<Timestamp> serve_timetable(Edit& edit, Timetable timetable, bool is_informed) {
  const Ref<Job> job = edit.state().find<Job>(store::owner_key(timetable));
  const Timestamp now = edit.now();
  const Result<Schedule> schedule = Schedule::of(*job->periodic, edit.settings().time_zones.get());
  if (!schedule) {
    const std::string remark = "launches nothing: " + schedule.error().message;
    if (std::exchange(timetable.remark, remark) == remark) return now + retry_for_time_zone;
    log::error("job {} {}", quote(*job->id), remark);
  } else if (timetable.served_until > now + longest_setback) {
    timetable.served_until = now;
  } else {
    const std::optional<Timestamp> due = schedule->next_after(timetable.served_until);
    if (!due || *due > now) return due;
    if (!is_informed && would_overlap(edit.state(), *job)) return now + retry_for_reports;
    // However many were missed, one launch stands for them all.
    const bool missed_several = schedule->next_after(*due).value_or(Timestamp::max()) <= now;
    const Timestamp time = missed_several ? std::chrono::floor<std::chrono::seconds>(now) : *due;
    const Status launched = launch_unless_overlapping(edit, *job, time);
    timetable.served_until = now;
    timetable.remark = launched ? ""
                                : fmt::format("skipped the launch of {}: {}", format_timestamp(time),
                                              launched.error().message);
    if (!launched) log::info("job {} {}", quote(*job->id), timetable.remark);
  }
  edit.put(std::move(timetable));
  return std::nullopt;
}

}  // namespace berth::server
