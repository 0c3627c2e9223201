#pragma once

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
};

}  // namespace berth::drivers
