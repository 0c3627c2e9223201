#pragma once

#include <memory>

#include "drivers/command.hpp"
#include "runtime/executor.hpp"
#include "runtime/poller.hpp"
#include "shim/descriptor.hpp"

namespace berth::drivers {

// Asks the shim at the other end of `connection` to run the command in its task.
std::unique_ptr<CommandRun> exec_through_shim(const shim::Descriptor& connection, const Command& command,
                                              CommandCallbacks callbacks, Executor& executor, Poller& poller);

}  // namespace berth::drivers
