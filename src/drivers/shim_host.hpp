#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "drivers/cgroups.hpp"

namespace berth::drivers {

// What every driver that runs its tasks under berth-shim needs.
struct ShimHost {
  std::string shim_path;  // The berth-shim program; absolute.
  std::string runs_dir;   // Absolute, for this driver of this agent alone. Created if missing.
  std::string boot_id;
  std::shared_ptr<const Cgroups> cgroups;
  int64_t max_open_files = 0;  // The tasks' soft limit. Zero for the agent's own.
};

}  // namespace berth::drivers
