#include "drivers/raw_exec_config.hpp"

#include "base/fields.hpp"
#include "base/text.hpp"
#include "drivers/config_reader.hpp"

namespace berth::drivers {

BOOST_DESCRIBE_STRUCT(RawExecConfig, (),
                      (command, args, work_dir, oom_score_adj, denied_envvars, cgroup_v2_override,
                       cgroup_v1_override))

namespace {

constexpr int64_t max_oom_score_adj = 1000;

Status check(const RawExecConfig& config) {
  if (config.command.empty()) return invalid("config.command is missing or empty");
  if (!config.work_dir.empty() && !config.work_dir.starts_with('/')) {
    return invalid("config.work_dir must be an absolute path, not {}", quote(config.work_dir));
  }
  if (config.oom_score_adj < 0 || config.oom_score_adj > max_oom_score_adj) {
    return invalid("config.oom_score_adj must be from 0 to {}, not {}", max_oom_score_adj,
                   config.oom_score_adj);
  }
  if (!config.cgroup_v2_override.empty() && !config.cgroup_v1_override.empty()) {
    return invalid("config sets both cgroup_v1_override and cgroup_v2_override; keep one");
  }
  return {};
}

}  // namespace

Result<RawExecConfig> parse_raw_exec_config(const RawJson& json) {
  Result<RawExecConfig> config = read_config<RawExecConfig>("raw_exec", json);
  if (!config) return config;
  if (const Status sound = check(*config); !sound) return sound.error();
  return config;
}

}  // namespace berth::drivers
