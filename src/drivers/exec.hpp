#pragma once

#include <memory>

#include "base/result.hpp"
#include "drivers/driver.hpp"
#include "drivers/isolation.hpp"
#include "drivers/shim_host.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace berth::drivers {

// Fails on malformed options, or if `runs_dir` cannot be made.
Result<std::unique_ptr<Driver>> make_exec(const IsolationOptions& options, ShimHost host, Executor& executor,
                                          Poller& poller);

}  // namespace berth::drivers
