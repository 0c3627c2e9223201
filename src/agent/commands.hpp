#pragma once

#include <vector>

#include "cli/command.hpp"

namespace berth::agent {

// `agent` and `config validate`.
std::vector<cli::Command> commands();

}  // namespace berth::agent
