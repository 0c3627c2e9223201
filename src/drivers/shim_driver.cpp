#include "drivers/shim_driver.hpp"

#include <utility>

#include <unistd.h>

#include "drivers/task_spec.hpp"

namespace berth::drivers {

ShimDriver::ShimDriver(ShimRuns runs, std::string shim_path)
    : runs_(std::move(runs)),
      shim_path_(std::move(shim_path)),
      has_shim_(access(shim_path_.c_str(), X_OK) == 0) {}

std::unique_ptr<Run> ShimDriver::start(Launch launch, RunCallbacks callbacks) {
  auto plan = [planner = planner(), launch]() -> Result<shim::Spec> {
    Result<shim::Spec> spec = planner(launch);
    if (!spec) return spec;
    if (const Status clean = refuse_nul_bytes(*spec); !clean) return clean.error();
    return spec;
  };
  return runs_.start(launch.run_id, launch.limits, std::move(plan), std::move(callbacks));
}

std::unique_ptr<Run> ShimDriver::adopt(const std::string& run_id, RunCallbacks callbacks) {
  return runs_.adopt(run_id, std::move(callbacks));
}

void ShimDriver::forget(const std::string& run_id) {
  runs_.forget(run_id);
}

std::vector<std::string> ShimDriver::known_runs() const {
  return runs_.known_runs();
}

DriverInfo ShimDriver::ready_with(StringMap attributes) const {
  if (!has_shim_) {
    return {.detected = true,
            .health_description = fmt::format("{} is missing; install it beside berth", shim_path_)};
  }
  return {.attributes = std::move(attributes),
          .detected = true,
          .healthy = true,
          .health_description = "Healthy"};
}

}  // namespace berth::drivers
