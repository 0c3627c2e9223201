#pragma once

#include <vector>

#include "cli/flags.hpp"
#include "config/load.hpp"

namespace berth::agent {

std::vector<cli::Flag> agent_flags();

Result<config::Sources> sources_from(const cli::Arguments& arguments);

}  // namespace berth::agent
