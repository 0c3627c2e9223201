#pragma once

#include <string>

#include "base/result.hpp"
#include "drivers/launch.hpp"
#include "drivers/run_files.hpp"
#include "shim/descriptor.hpp"
#include "shim/protocol.hpp"

namespace berth::drivers {

// Starts the run's shim and returns a connection to it. It blocks for about a millisecond.
// After an error the task has not been started, and will not be.
Result<shim::Descriptor> launch_shim(const RunFiles& files, const std::string& run_id, shim::Spec spec,
                                     const Limits& limits = {});

}  // namespace berth::drivers
