#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "drivers/driver.hpp"
#include "drivers/shim_host.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"
#include "shim/protocol.hpp"

namespace berth::drivers {

class RunFiles;

// The part of a driver that runs tasks under berth-shim. The methods are those of Driver.
class ShimRuns {
 public:
  // Says what to run, on another thread. It leaves out the record, the boot ID and the cgroups, unless
  // the task is to be in cgroups of its own choice. An error of the kind `invalid` cannot heal.
  using Planner = std::function<Result<shim::Spec>()>;

  static Result<ShimRuns> open(ShimHost host, Executor& executor, Poller& poller);

  std::unique_ptr<Run> start(const std::string& run_id, const Limits& limits, Planner plan,
                             RunCallbacks callbacks);
  std::unique_ptr<Run> adopt(const std::string& run_id, RunCallbacks callbacks);
  void forget(const std::string& run_id);
  std::vector<std::string> known_runs() const;

 private:
  ShimRuns(std::shared_ptr<const RunFiles> files, Executor& executor, Poller& poller)
      : files_(std::move(files)), executor_(&executor), poller_(&poller) {}

  std::shared_ptr<const RunFiles> files_;
  Executor* executor_;
  Poller* poller_;
};

}  // namespace berth::drivers
