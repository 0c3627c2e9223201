#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace berth::artifacts {

// The client's `artifact` block. The defaults are Nomad's, and zero means no limit.
struct Settings {
  Duration http_timeout = 30min;
  Duration git_timeout = 30min;
  int64_t max_download_bytes = 100'000'000'000;
  int64_t max_unpacked_bytes = 100'000'000'000;
  int64_t max_unpacked_files = 4096;
  bool inspect_links = true;
  bool isolate = true;
  std::vector<std::string> extra_paths;          // As in "d:rx:/opt/bin".
  std::vector<std::string> inherited_variables;  // Beside PATH and HOME.
};

}  // namespace berth::artifacts
