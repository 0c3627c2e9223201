#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/alloc_state.hpp"

// What is made of a check's results. Pure.
namespace berth::client {

inline bool takes_traffic(CheckStatus status) {
  return status == CheckStatus::passing || status == CheckStatus::warning;
}

bool satisfies_deployment(CheckStatus status, const ServiceCheck& check);

// Valid UTF-8 of at most `max_bytes`, with no space around it.
std::string presentable_output(std::string_view output, size_t max_bytes = max_check_output_bytes);

// The runs of one check so far.
struct Tally {
  CheckStatus status = CheckStatus::pending;
  bool has_passed = false;  // If not, a status that takes traffic is only the `initial_status`.
  int successes = 0;        // In a row, like `failures`.
  int failures = 0;
};

// `known` is what an earlier run of the agent, or of the check before an update, has found.
Tally first_tally(const ServiceCheck& check, CheckStatus known);

// The status changes once the check's thresholds are met.
Tally count_run(Tally tally, const ServiceCheck& check, CheckStatus result);

// The interval, or less while a task that has been up for `age` is yet to pass.
Duration pause_after(const CheckOutcome& outcome, const Tally& tally, const ServiceCheck& check,
                     Duration age);

// Failures in a row, after the grace of check_restart.
struct FailureStreak {
  Timestamp since;
  int count = 0;
};

// The tasks that check_restart would restart now.
std::vector<std::string> tasks_to_restart(const ServiceCheck& check, const AllocState& state);

FailureStreak extend_streak(FailureStreak streak, const ServiceCheck& check, CheckStatus status,
                            const AllocState& state, Timestamp now);

// It takes `limit` failures and the intervals between them, since quick retries and looks at Consul
// come more often than the check is meant to run.
bool calls_for_restart(const FailureStreak& streak, const ServiceCheck& check, Timestamp now);

}  // namespace berth::client
