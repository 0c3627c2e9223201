#pragma once

#include <memory>
#include <string>

#include "docker/context.hpp"
#include "drivers/command.hpp"

namespace berth::docker {

// Run::exec, through the engine's own exec.
std::unique_ptr<drivers::CommandRun> exec_in_container(Context& context, std::string container_id,
                                                       drivers::Command command,
                                                       drivers::CommandCallbacks callbacks);

}  // namespace berth::docker
