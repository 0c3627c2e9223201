#pragma once

#include <span>
#include <string>
#include <string_view>

namespace berth::cli {

// `completion suggest` exits with this when the shell should offer file names.
inline constexpr int exit_wants_files = 3;

struct Shell {
  std::string_view name;
  std::string_view script;  // It knows no command, and asks `completion suggest`.
  std::string_view loader;  // The line of a start-up file that loads the script.

  // The start-up file is $directory_variable/file, or else $HOME/default_directory/file.
  std::string_view directory_variable;
  std::string_view default_directory;
  std::string_view file;
};

std::span<const Shell> known_shells();

// Both leave the other lines as they are.
std::string with_line(std::string_view text, std::string_view line);
std::string without_line(std::string_view text, std::string_view line);

}  // namespace berth::cli
