#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "server/context.hpp"
#include "server/slices.hpp"

namespace berth::server {

// Removes garbage at intervals and on request, one job to a change set.
class Collector {
 public:
  explicit Collector(const Context& context);

  // Removes every finished object, however young. `done` learns whether all of that was stored.
  void collect_all(std::function<void(Status)> done);

  // Gives up the sweeps under way, since what they had removed may be back.
  void fail_sweeps(const Error& why);

 private:
  struct Sweep {
    RetentionSettings keep;
    std::function<void(Status)> done;
    // The key from which it goes on in each table, in turn, or nothing once it is through.
    std::optional<std::string> next_version = "";
    std::optional<std::string> next_evaluation = "";
    std::optional<std::string> next_deployment = "";
    std::set<std::string> purged_jobs;  // Those that it has been through.
  };

  void schedule_next();
  void begin_sweep(const RetentionSettings& keep, std::function<void(Status)> done);
  std::optional<std::string> advance(Sweep& sweep) const;
  bool step();

  const Context& context_;
  std::deque<Sweep> sweeps_;
  Subscription timer_;
  SlicedWork work_;
};

}  // namespace berth::server
