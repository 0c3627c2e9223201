#include "client/check_rules.hpp"

#include <algorithm>
#include <limits>

#include "base/utf8.hpp"
#include "client/service_rules.hpp"

namespace berth::client {
namespace {

// A first pass is noticed within a share of the time that the task took to get there. A run that
// the task has to answer costs it something, so those come less often.
struct Haste {
  Duration least_pause;
  int share_of_age;
};
constexpr Haste while_unreachable{20ms, 50};
constexpr Haste while_answering{50ms, 10};

int one_more(int count) {
  return count < std::numeric_limits<int>::max() ? count + 1 : count;
}

bool concerns(const ServiceCheck& check, const std::string& task) {
  return check.task_name.empty() || check.task_name == task;
}

// The latest start among the check's tasks. Nothing while one of them is between runs.
std::optional<Timestamp> up_since(const ServiceCheck& check, const AllocState& state) {
  std::optional<Timestamp> latest;
  for (const auto& [name, record] : state.tasks) {
    if (!concerns(check, name) || record.step == TaskStep::dead || !record.shown.started_at) continue;
    if (!is_up(record)) return std::nullopt;
    latest = std::max(latest, record.shown.started_at);
  }
  return latest;
}

}  // namespace

bool satisfies_deployment(CheckStatus status, const ServiceCheck& check) {
  if (check.on_update == "ignore") return true;
  return check.on_update == "ignore_warnings" ? takes_traffic(status) : status == CheckStatus::passing;
}

std::string presentable_output(std::string_view output, size_t max_bytes) {
  constexpr size_t longest_character = 4;
  std::string text;
  for (output = trim(output); !output.empty() && text.size() + longest_character <= max_bytes;) {
    const CodePoint next = first_code_point(output);
    append_utf8(text, next.code);
    output.remove_prefix(next.length);
  }
  return text;
}

Tally first_tally(const ServiceCheck& check, CheckStatus known) {
  if (known != CheckStatus::pending) return {.status = known, .has_passed = takes_traffic(known)};
  return {.status = parse_enum<CheckStatus>(check.initial_status).value_or(CheckStatus::pending)};
}

Tally count_run(Tally tally, const ServiceCheck& check, CheckStatus result) {
  if (takes_traffic(result)) {
    tally.failures = 0;
    tally.successes = one_more(tally.successes);
    if (tally.successes < check.success_before_passing) return tally;
    tally.status = result;
    tally.has_passed = true;
    return tally;
  }
  tally.successes = 0;
  tally.failures = one_more(tally.failures);
  // The thresholds forgive a check that passed. They never improve its status.
  if (tally.failures >= check.failures_before_critical || !takes_traffic(tally.status)) {
    tally.status = CheckStatus::critical;
  } else if (check.failures_before_warning > 0 && tally.failures >= check.failures_before_warning) {
    tally.status = CheckStatus::warning;
  }
  return tally;
}

Duration pause_after(const CheckOutcome& outcome, const Tally& tally, const ServiceCheck& check,
                     Duration age) {
  if (tally.has_passed || takes_traffic(tally.status) || takes_traffic(outcome.status)) return check.interval;
  const Haste haste =
      check.type == "script" || outcome.status_code != 0 ? while_answering : while_unreachable;
  return std::min(std::max(age / haste.share_of_age, haste.least_pause), check.interval);
}

std::vector<std::string> tasks_to_restart(const ServiceCheck& check, const AllocState& state) {
  std::vector<std::string> tasks;
  for (const auto& [name, record] : state.tasks) {
    if (is_up(record) && concerns(check, name)) tasks.push_back(name);
  }
  return tasks;
}

FailureStreak extend_streak(FailureStreak streak, const ServiceCheck& check, CheckStatus status,
                            const AllocState& state, Timestamp now) {
  if (!check.check_restart) return {};
  const bool is_failure = status == CheckStatus::critical ||
                          (status == CheckStatus::warning && !check.check_restart->ignore_warnings);
  const std::optional<Timestamp> started = up_since(check, state);
  if (!is_failure || !started) return {};
  if (now < saturating_add(*started, check.check_restart->grace.value_or(0s))) return {};
  if (streak.count == 0 || streak.since < *started) return {now, 1};
  return {streak.since, one_more(streak.count)};
}

bool calls_for_restart(const FailureStreak& streak, const ServiceCheck& check, Timestamp now) {
  const int limit = check.check_restart ? check.check_restart->limit : 0;
  if (limit <= 0 || streak.count < limit) return false;
  return limit == 1 || (now - streak.since) / (limit - 1) >= check.interval;
}

}  // namespace berth::client
