#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "cli/console.hpp"

namespace berth::cli {

// The whole command line: the built-in commands and `extra`. Returns the exit code. It ignores
// SIGPIPE for the whole process, so that a closed pipe or socket is an ordinary write error.
int run(int argc, const char* const* argv, std::vector<Command> extra = {});

// Finds the command that `words` name among `commands`, and runs it or prints its help.
int dispatch(std::span<const Command> commands, std::span<const std::string> words, Console& console);

std::vector<Command> built_in_commands();

}  // namespace berth::cli
