#pragma once

#include <cstdint>
#include <vector>

#include "base/result.hpp"
#include "drivers/capabilities.hpp"

namespace berth::drivers {

// The seccomp program for an isolated task that holds these capabilities, as shim::Sandbox carries it.
// For any thread.
Result<std::vector<int64_t>> syscall_filter(Capabilities held);

}  // namespace berth::drivers
