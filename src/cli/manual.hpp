#pragma once

#include <map>
#include <string>

#include "cli/command_table.hpp"

namespace berth::cli {

// Man pages by file name: berth.1, and one for each first word of a command, such as berth-job.1.
std::map<std::string, std::string> manual_pages(const CommandTable& table);

}  // namespace berth::cli
