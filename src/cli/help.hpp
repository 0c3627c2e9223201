#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command_table.hpp"

namespace berth::cli {

// "berth job stop [options] <job>..."
std::string synopsis(const Command& command);
// "-name=<value>"
std::string flag_usage(const Flag& flag);

std::string usage_line(const Command& command);
std::string command_help(const Command& command);

// Lists the commands under `noun`, such as "job". An empty noun lists them all.
std::string overview(std::span<const Command> commands, std::string_view noun,
                     std::span<const Alias> aliases);

}  // namespace berth::cli
