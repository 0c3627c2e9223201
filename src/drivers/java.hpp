#pragma once

#include <memory>
#include <string_view>

#include "base/result.hpp"
#include "base/values.hpp"
#include "drivers/driver.hpp"
#include "drivers/installed_program.hpp"
#include "drivers/isolation.hpp"
#include "drivers/shim_host.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace berth::drivers {

// The node's attributes, from what `java -version` prints.
StringMap java_attributes(std::string_view version_text);

// Fails on malformed options, or if `runs_dir` cannot be made.
Result<std::unique_ptr<Driver>> make_java(const IsolationOptions& options, ProgramFinder finder,
                                          ShimHost host, Executor& executor, Poller& poller);

}  // namespace berth::drivers
