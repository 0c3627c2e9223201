#pragma once

#include <memory>

#include "base/result.hpp"
#include "drivers/driver.hpp"
#include "drivers/installed_program.hpp"
#include "drivers/qemu_command.hpp"
#include "drivers/shim_host.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"

namespace berth::drivers {

// Fails if `runs_dir` cannot be made.
Result<std::unique_ptr<Driver>> make_qemu(QemuOptions options, ProgramFinder finder, ShimHost host,
                                          Executor& executor, Poller& poller);

}  // namespace berth::drivers
