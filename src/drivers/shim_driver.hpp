#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/values.hpp"
#include "drivers/driver.hpp"
#include "drivers/shim_runs.hpp"
#include "shim/protocol.hpp"

namespace berth::drivers {

// A driver whose tasks run under berth-shim. What is left to say is its fingerprint and what to run.
class ShimDriver : public Driver {
 public:
  std::unique_ptr<Run> start(Launch launch, RunCallbacks callbacks) override;
  std::unique_ptr<Run> adopt(const std::string& run_id, RunCallbacks callbacks) override;
  void forget(const std::string& run_id) override;
  std::vector<std::string> known_runs() const override;

 protected:
  // As ShimRuns::Planner: it runs on another thread, so it must own all that it uses.
  using Planner = std::function<Result<shim::Spec>(const Launch&)>;

  ShimDriver(ShimRuns runs, std::string shim_path);

  virtual Planner planner() const = 0;

  // The fingerprint of a driver that has all else that it needs: healthy, unless berth-shim is missing.
  DriverInfo ready_with(StringMap attributes) const;

 private:
  ShimRuns runs_;
  std::string shim_path_;
  bool has_shim_;
};

}  // namespace berth::drivers
