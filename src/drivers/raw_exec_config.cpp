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

bool matches_glob(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() <= 1) return pattern == text;
  if (!text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return text.ends_with(parts.back());
}

}  // namespace berth::drivers
