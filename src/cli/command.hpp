#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "cli/console.hpp"
#include "cli/flags.hpp"

namespace berth::cli {

inline constexpr int exit_success = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_not_placed = 2;

inline constexpr size_t any_number = SIZE_MAX;

// Returns the exit code. An Error is printed on standard error and gives the command's exit_on_error.
using Action = std::function<Result<int>(const Arguments&, Console&)>;

// The texts must outlive the command, as literals do. `-h` is generated from them.
struct Command {
  std::string_view name;      // "config validate"
  std::string_view operands;  // "<path>...", for the usage line.
  size_t min_operands = 0;    // Both are checked before `action` is called.
  size_t max_operands = 0;
  std::string_view summary;      // For lists of commands: a few words, no full stop.
  std::string_view description;  // Paragraphs, separated by "\n" and wrapped when shown.
  std::vector<Flag> flags;
  std::vector<std::string_view> examples;  // Whole command lines.
  Action action;
  std::span<const Flag> general_flags;  // Shared with other commands, and listed apart.
  FlagOrder flag_order = FlagOrder::anywhere;
  int exit_on_error = exit_failure;
};

}  // namespace berth::cli
