#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace berth::artifacts {

// From here on this thread and what it starts can write only below `writable`, and read besides only
// programs, libraries, what names and certificates need, and `extra_paths`. Does nothing on a kernel
// without Landlock.
Status enter_sandbox(const std::string& writable, const std::vector<std::string>& extra_paths);

}  // namespace berth::artifacts
