#pragma once

#include <vector>

#include "cli/command_table.hpp"

namespace berth::cli {

// `manual` and `completion`, which describe `table` as it is when they run. It must outlive them.
std::vector<Command> shell_aid_commands(const CommandTable& table);

}  // namespace berth::cli
