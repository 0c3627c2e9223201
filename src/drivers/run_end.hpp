#pragma once

#include <string>
#include <string_view>

#include "drivers/driver.hpp"
#include "drivers/run_files.hpp"

namespace berth::drivers {

// What the messages about a failed start call things. An adopted run does not know the names.
struct RunNames {
  std::string program = "the command";
  std::string work_dir = "the working directory";
};

// Why a program of the run did not start. `path` is that of the mount, if the step was one.
std::string describe_failure(std::string_view step, int error_number, const std::string& path,
                             const RunNames& names);

// What has become of a run whose shim has finished or is gone.
RunEnd end_of(const RunFiles::Stored& stored, const RunNames& names);

}  // namespace berth::drivers
