#include "host/cgroup_files.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/text.hpp"

namespace berth::host {
namespace {

using Number = std::optional<int64_t>;

constexpr int64_t min_shares = 2;
constexpr int64_t max_shares = 262'144;
constexpr int64_t max_weight = 10'000;

std::string bytes_of(int64_t megabytes) {
  return std::to_string(megabytes << 20);
}

// A megahertz is a share. Container engines turn shares into weights by the same rule.
CgroupSetting cpu_setting(CgroupVersion version, int64_t megahertz) {
  const int64_t shares = std::clamp(megahertz, min_shares, max_shares);
  if (version == CgroupVersion::legacy) return {"cpu.shares", std::to_string(shares)};
  return {"cpu.weight",
          std::to_string(1 + ((shares - min_shares) * (max_weight - 1) / (max_shares - min_shares)))};
}

// Swap is off, or a task that is over its limit would crawl instead of being killed.
void add_memory_settings(CgroupVersion version, const drivers::Limits& limits,
                         std::vector<CgroupSetting>& settings) {
  const bool is_legacy = version == CgroupVersion::legacy;
  if (limits.memory_max_mb != 0) {
    settings.push_back(
        {is_legacy ? "memory.soft_limit_in_bytes" : "memory.low", bytes_of(limits.memory_mb), false});
  }
  if (limits.memory_max_mb < 0) return;
  const std::string most = bytes_of(std::max(limits.memory_mb, limits.memory_max_mb));
  if (is_legacy) {
    settings.push_back({"memory.limit_in_bytes", most});
    settings.push_back({"memory.memsw.limit_in_bytes", most, false});
    settings.push_back({"memory.swappiness", "0", false});
  } else {
    settings.push_back({"memory.max", most});
    settings.push_back({"memory.swap.max", "0", false});
  }
}

// From a file of "name value" lines.
Number entry(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    const size_t space = line.find(' ');
    if (space != std::string_view::npos && line.substr(0, space) == name)
      return parse_integer(line.substr(space + 1));
  }
  return std::nullopt;
}

Number whole(std::string_view text) {
  return parse_integer(trim(text));
}

std::optional<Duration> times(Number count, Duration unit) {
  return count ? std::optional(*count * unit) : std::nullopt;
}

drivers::Usage legacy_usage(const std::function<std::string(std::string_view)>& read) {
  constexpr Duration tick = 10ms;  // USER_HZ is 100 on every architecture in use.
  const std::string spent = read("cpuacct.stat");
  const std::string cpu = read("cpu.stat");
  const std::string memory = read("memory.stat");
  return {.user_time = times(entry(spent, "user"), tick),
          .system_time = times(entry(spent, "system"), tick),
          .throttled_periods = entry(cpu, "nr_throttled"),
          .throttled_time = times(entry(cpu, "throttled_time"), 1ns),
          .memory = whole(read("memory.usage_in_bytes")),
          .peak_memory = whole(read("memory.max_usage_in_bytes")),
          .rss = entry(memory, "total_rss"),
          .cache = entry(memory, "total_cache"),
          .swap = entry(memory, "total_swap"),
          .mapped_files = entry(memory, "total_mapped_file"),
          .kernel_memory = whole(read("memory.kmem.usage_in_bytes"))};
}

drivers::Usage unified_usage(const std::function<std::string(std::string_view)>& read) {
  const std::string cpu = read("cpu.stat");
  const std::string memory = read("memory.stat");
  return {.user_time = times(entry(cpu, "user_usec"), 1us),
          .system_time = times(entry(cpu, "system_usec"), 1us),
          .throttled_periods = entry(cpu, "nr_throttled"),
          .throttled_time = times(entry(cpu, "throttled_usec"), 1us),
          .memory = whole(read("memory.current")),
          .peak_memory = whole(read("memory.peak")),
          .rss = entry(memory, "anon"),
          .cache = entry(memory, "file"),
          .swap = whole(read("memory.swap.current")),
          .mapped_files = entry(memory, "file_mapped"),
          .kernel_memory = entry(memory, "kernel")};
}

}  // namespace

std::vector<CgroupSetting> settings_for(CgroupVersion version, const drivers::Limits& limits) {
  std::vector<CgroupSetting> settings;
  if (limits.cpu_mhz > 0) settings.push_back(cpu_setting(version, limits.cpu_mhz));
  if (limits.memory_mb > 0) add_memory_settings(version, limits, settings);
  if (!limits.cores.empty()) {
    settings.push_back(cores_setting(limits.cores));
  } else if (!limits.shared_cores.empty()) {
    settings.push_back(cores_setting(limits.shared_cores));
    settings.back().is_required = false;
  }
  return settings;
}

CgroupSetting cores_setting(const std::vector<int>& cores) {
  std::vector<std::string> numbers(cores.size());
  std::ranges::transform(cores, numbers.begin(), [](int core) { return std::to_string(core); });
  return {"cpuset.cpus", join(numbers, ",")};
}

std::string_view oom_counter_file(CgroupVersion version) {
  return version == CgroupVersion::legacy ? "memory.oom_control" : "memory.events";
}

drivers::Usage usage_from(CgroupVersion version, const std::function<std::string(std::string_view)>& read) {
  return version == CgroupVersion::legacy ? legacy_usage(read) : unified_usage(read);
}

}  // namespace berth::host
