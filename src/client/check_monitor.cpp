#include "client/check_monitor.hpp"

#include <utility>

namespace berth::client {

CheckMonitor::CheckMonitor(Executor& executor, OfferedCheck check, CheckStatus known, Callbacks callbacks)
    : executor_(executor),
      check_(std::move(check)),
      callbacks_(std::move(callbacks)),
      since_(executor.now()),
      tally_(first_tally(check_.spec, known)),
      latest_time_(executor.wall_time()) {
  run_after(0s);
}

void CheckMonitor::run_after(Duration pause) {
  timer_ = executor_.after(pause, [this] {
    run_ = callbacks_.probe(check_, std::bind_front(&CheckMonitor::conclude, this));
    timer_ = executor_.after(check_.spec.timeout, [this] {
      conclude({.output = "no answer within the timeout of " + format_duration(check_.spec.timeout)});
    });
  });
}

void CheckMonitor::conclude(CheckOutcome outcome) {
  outcome.output = presentable_output(outcome.output);
  latest_ = std::move(outcome);
  latest_time_ = executor_.wall_time();
  tally_ = count_run(tally_, check_.spec, latest_.status);
  run_ = {};
  run_after(pause_after(latest_, tally_, check_.spec, executor_.now() - since_));
  const auto ran = callbacks_.ran;
  ran();
}

}  // namespace berth::client
