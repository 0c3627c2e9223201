#include "model/schedule.hpp"

#include "base/text.hpp"

namespace berth {
namespace {

using std::chrono::local_seconds;
using std::chrono::sys_seconds;

Result<Ref<TimeZone>> zone_of(const PeriodicConfig& periodic, const TimeZones* zones) {
  const std::string name = periodic.time_zone.value_or("");
  if (name.empty() || name == "UTC") return nullptr;
  if (zones != nullptr) return zones->find(name);
  return make_error(ErrorKind::unavailable, "time zone {} cannot be looked up", quote(name));
}

}  // namespace

Result<Schedule> Schedule::of(const PeriodicConfig& periodic, const TimeZones* zones) {
  Result<Ref<TimeZone>> zone = zone_of(periodic, zones);
  if (!zone) return zone.error();
  Schedule schedule;
  schedule.zone_ = *std::move(zone);
  for (const std::string& text :
       periodic.specs.empty() ? StringList{periodic.spec.value_or("")} : periodic.specs) {
    const Result<Cron> cron = Cron::parse(text);
    if (!cron) return cron.error().within(quote(text));
    schedule.crons_.push_back(*cron);
  }
  return schedule;
}

std::optional<sys_seconds> Schedule::next_at_offset(sys_seconds time, std::chrono::seconds offset) const {
  std::optional<local_seconds> earliest;
  for (const Cron& cron : crons_) {
    const std::optional<local_seconds> next =
        cron.next_after(local_seconds(time.time_since_epoch() + offset));
    if (next && (!earliest || *next < *earliest)) earliest = next;
  }
  return earliest ? std::optional(sys_seconds(earliest->time_since_epoch() - offset)) : std::nullopt;
}

// Between two changes of the offset, local time is as plain as UTC.
std::optional<Timestamp> Schedule::next_after(Timestamp time) const {
  constexpr auto longest_setback = 24h;
  sys_seconds after = std::chrono::floor<std::chrono::seconds>(time);
  if (!zone_) return next_at_offset(after, 0s);
  for (;;) {
    const std::optional<sys_seconds> next = next_at_offset(after, zone_->offset_at(after + 1s));
    const std::optional<sys_seconds> change = zone_->next_change(after + 1s);
    // A last launch that has just passed comes again if the clocks are about to be set back.
    if (!change || next.value_or(after + longest_setback) < *change) return next;
    after = *change - 1s;
  }
}

bool launches_by_the_clock(const Job& job) {
  const bool awaits_dispatch = job.parameterized_job && !job.dispatched;
  return job.periodic && job.periodic->enabled.value_or(true) && !is_stopped(job) && !awaits_dispatch;
}

void check_time_zone(const Job& job, const TimeZones* zones, Severity without_database,
                     JobFindings& findings) {
  if (!job.periodic || !job.periodic->enabled.value_or(true)) return;
  const Result<Ref<TimeZone>> zone = zone_of(*job.periodic, zones);
  if (zone) return;
  findings.push_back({zone.error().kind == ErrorKind::unavailable ? without_database : Severity::error,
                      "periodic/time_zone", zone.error().within("periodic").message});
}

}  // namespace berth
