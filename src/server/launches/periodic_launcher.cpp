#include "server/launches/periodic_launcher.hpp"

#include <algorithm>

#include "server/launches/timetables.hpp"

namespace berth::server {
namespace {

// Timers do not follow the wall clock, so a step of it is noticed only by looking.
constexpr Duration longest_sleep = 10s;

constexpr Duration time_to_report = 30s;

}  // namespace

PeriodicLauncher::PeriodicLauncher(const Context& context)
    : context_(context),
      informed_at_(context.executor.now() + time_to_report),
      work_(context.executor, [this] { return step(); }) {
  for (const auto& [key, timetable] : context_.state().table<Timetable>().rows()) {
    look_at(key);
  }
}

void PeriodicLauncher::observe(const store::ChangeSet& changes) {
  for (const store::Change<Timetable>& change : changes.of<Timetable>()) {
    look_at(change.key);
  }
}

void PeriodicLauncher::look_at(const std::string& job_key) {
  if (const auto planned = appointments_.extract(job_key)) agenda_.erase({planned.mapped(), job_key});
  due_.insert(job_key);
  work_.wake();
}

void PeriodicLauncher::look_at_clock() {
  const Timestamp now = context_.executor.wall_time();
  const bool was_set_back = now < std::exchange(last_look_, now);
  while (!agenda_.empty() && (was_set_back || agenda_.begin()->first <= now)) {
    look_at(std::string(agenda_.begin()->second));
  }
  if (agenda_.empty()) return;
  timer_ = context_.executor.after(std::min(agenda_.begin()->first - now, longest_sleep),
                                   [this] { work_.wake(); });
}

bool PeriodicLauncher::step() {
  if (due_.empty()) look_at_clock();
  if (due_.empty()) return false;
  const std::string key = std::move(due_.extract(due_.begin()).value());
  const Ref<Timetable> timetable = context_.state().find<Timetable>(key);
  if (!timetable) return true;
  Edit edit(context_);
  const bool is_informed = context_.executor.now() >= informed_at_;
  if (const std::optional<Timestamp> next = serve_timetable(edit, *timetable, is_informed)) {
    appointments_.emplace(key, *next);
    agenda_.emplace(*next, key);
  }
  edit.commit();
  return true;
}

}  // namespace berth::server
