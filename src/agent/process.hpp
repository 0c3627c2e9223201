#pragma once

#include "base/result.hpp"
#include "cli/console.hpp"
#include "config/load.hpp"

namespace berth::agent {

// The life of an agent's process, from reading its configuration to its exit code.
Result<int> run_agent(const config::Sources& sources, cli::Console& console);

}  // namespace berth::agent
