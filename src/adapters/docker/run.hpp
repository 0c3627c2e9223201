#pragma once

#include <memory>
#include <string>

#include "docker/context.hpp"
#include "drivers/driver.hpp"
#include "shim/container.hpp"

namespace berth::docker {

// The end that the shim's record gives, with what the shim learnt from the engine.
drivers::RunEnd with_outcome(drivers::RunEnd end, const shim::ContainerOutcome& outcome);

// The run must be in `context.runs`.
std::unique_ptr<drivers::Run> start_run(Context& context, drivers::Launch launch,
                                        drivers::RunCallbacks callbacks);
std::unique_ptr<drivers::Run> adopt_run(Context& context, const std::string& run_id,
                                        drivers::RunCallbacks callbacks);

}  // namespace berth::docker
