#pragma once

#include <functional>

#include "client/check_rules.hpp"
#include "client/offered_service.hpp"
#include "runtime/executor.hpp"

namespace berth::client {

// Runs one check again and again, one run at a time, beginning at once.
class CheckMonitor {
 public:
  struct Callbacks {
    // As Prober::probe().
    std::function<Subscription(const OfferedCheck&, std::function<void(CheckOutcome)>)> probe;
    // After each run. It may destroy the monitor.
    std::function<void()> ran;
  };

  CheckMonitor(Executor& executor, OfferedCheck check, CheckStatus known, Callbacks callbacks);

  const OfferedCheck& check() const { return check_; }
  const Tally& tally() const { return tally_; }
  // Pending until the first run has ended.
  const CheckOutcome& latest() const { return latest_; }
  Timestamp latest_time() const { return latest_time_; }

 private:
  void run_after(Duration pause);
  void conclude(CheckOutcome outcome);

  Executor& executor_;
  OfferedCheck check_;
  Callbacks callbacks_;
  Instant since_;
  Tally tally_;
  CheckOutcome latest_{.status = CheckStatus::pending};
  Timestamp latest_time_;
  Subscription run_;
  Subscription timer_;  // Until the next run, or until this one has taken too long.
};

}  // namespace berth::client
