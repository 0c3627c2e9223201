#pragma once

#include <string>

#include "drivers/driver.hpp"
#include "drivers/run_files.hpp"

namespace berth::drivers {

// What the messages about a failed start call things. An adopted run does not know the names.
struct RunNames {
  std::string program = "the command";
  std::string work_dir = "the working directory";
};

// What has become of a run whose shim has finished or is gone.
RunEnd end_of(const RunFiles::Stored& stored, const RunNames& names);

}  // namespace berth::drivers
