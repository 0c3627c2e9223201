#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cli/command.hpp"

namespace berth::cli {

// A short name for a command, as "run" is for "job run".
struct Alias {
  std::string_view name;
  std::string_view command;
};

std::string usage_line(const Command& command);
std::string command_help(const Command& command);

// Lists the commands under `noun`, such as "job". An empty noun lists them all.
std::string overview(std::span<const Command> commands, std::string_view noun,
                     std::span<const Alias> aliases);

}  // namespace berth::cli
