#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/values.hpp"

namespace berth::drivers {

// A raw_exec task's `config` block.
struct RawExecConfig {
  std::string command;
  std::vector<std::string> args;
  std::string work_dir;
  int64_t oom_score_adj = 0;
  std::vector<std::string> denied_envvars;
  std::string cgroup_v2_override;
  StringMap cgroup_v1_override;
};

// Numbers and strings stand in for each other, as they do in HCL.
Result<RawExecConfig> parse_raw_exec_config(const RawJson& json);

}  // namespace berth::drivers
