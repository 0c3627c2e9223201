#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "drivers/launch.hpp"
#include "drivers/usage.hpp"

// What the files of a cgroup mean, in each version. A file's name begins with that of its controller.
namespace berth::host {

enum class CgroupVersion : uint8_t { legacy, unified };

struct CgroupSetting {
  std::string file;
  std::string value;
  bool is_required = true;  // False if a kernel may lack the file, or the task can do without.
};

// In the order in which they are to be written.
std::vector<CgroupSetting> settings_for(CgroupVersion version, const drivers::Limits& limits);

CgroupSetting cores_setting(const std::vector<int>& cores);

std::string_view oom_counter_file(CgroupVersion version);

// `read` gives a file's content, or nothing if the cgroup has no such file.
drivers::Usage usage_from(CgroupVersion version, const std::function<std::string(std::string_view)>& read);

}  // namespace berth::host
