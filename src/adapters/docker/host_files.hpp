#pragma once

#include <string>
#include <string_view>

#include <sys/types.h>

#include "base/result.hpp"

// Both block on the disk.
namespace berth::docker {

// Of at most 4 MiB. The error is `not_found` if there is no such file.
Result<std::string> read_small_file(const std::string& path);

// All at once, and without following a link at `path`.
Status replace_file(const std::string& path, std::string_view text, mode_t mode);

}  // namespace berth::docker
