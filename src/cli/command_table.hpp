#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace berth::cli {

// A short name for a command, as "run" is for "job run".
struct Alias {
  std::string_view name;
  std::string_view command;
};

struct CommandTable {
  std::span<const Command> commands;
  std::span<const Alias> aliases;
};

// With the command's whole name in place of a first word that is an alias.
std::vector<std::string> expand_alias(std::span<const Alias> aliases, std::span<const std::string> words);

// The number of words that spell `name` at the start of `words`, or 0.
size_t words_that_spell(std::string_view name, std::span<const std::string> words);

// Its own, and then the general ones.
std::vector<Flag> all_flags(const Command& command);

}  // namespace berth::cli
