#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/text.hpp"
#include "docker/spec_steps.hpp"
#include "model/number_ranges.hpp"

// The engine turns these into the files of either cgroup version.
namespace berth::docker {
namespace {

// The kernel's bounds.
constexpr int64_t min_cpu_shares = 2;
constexpr int64_t max_cpu_shares = 262'144;
constexpr int64_t min_cfs_microseconds = 1'000;
constexpr int64_t max_cfs_period = 1'000'000;
constexpr int64_t max_oom_score_adj = 1'000;

constexpr int64_t default_cfs_period = 100'000;
constexpr int64_t max_memory_mb = INT64_MAX >> 20;

Status add_memory(const SpecInput& input, HostConfig& host) {
  const drivers::Limits& limits = input.launch.limits;
  const TaskConfig& config = input.config;
  if (config.memory_hard_limit != 0 && (config.memory_hard_limit < std::max<int64_t>(limits.memory_mb, 1) ||
                                        config.memory_hard_limit > max_memory_mb)) {
    return invalid("config.memory_hard_limit must be in MB and no less than the task's memory of {}, not {}",
                   limits.memory_mb, config.memory_hard_limit);
  }
  const int64_t max_mb = std::max(config.memory_hard_limit, limits.memory_max_mb);
  const bool may_grow = max_mb > 0 || limits.memory_max_mb < 0;
  host.memory = (may_grow ? max_mb : limits.memory_mb) << 20;
  if (may_grow) host.memory_reservation = limits.memory_mb << 20;

  if (config.memory_reservation > 0) {
    if (host.memory > 0 && config.memory_reservation > host.memory) {
      return invalid("config.memory_reservation is more than the task's limit of {} MB", host.memory >> 20);
    }
    host.memory_reservation = config.memory_reservation;
  }
  if (config.memory_swap > 0 && (host.memory == 0 || config.memory_swap < host.memory)) {
    return invalid(
        "config.memory_swap counts memory and swap together, so it cannot be below the memory limit");
  }
  host.memory_swap = config.memory_swap != 0 ? config.memory_swap : host.memory;

  if (config.memory_swappiness && (*config.memory_swappiness < 0 || *config.memory_swappiness > 100)) {
    return invalid("config.memory_swappiness must be from 0 to 100, not {}", *config.memory_swappiness);
  }
  // Version 1 may not account for swap.
  host.memory_swappiness = input.options.flavor == Flavor::docker ? 0 : config.memory_swappiness;
  return {};
}

Status add_cpu_time(const SpecInput& input, HostConfig& host) {
  const drivers::Limits& limits = input.launch.limits;
  // A node with more MHz than there are shares scales them all, which keeps their ratios.
  const int64_t shares = limits.cpu_mhz * max_cpu_shares / std::max(limits.node_cpu_mhz, max_cpu_shares);
  if (limits.cpu_mhz > 0) host.cpu_shares = std::clamp(shares, min_cpu_shares, max_cpu_shares);
  if (!input.config.cpu_hard_limit) return {};

  const int64_t period = input.config.cpu_cfs_period != 0 ? input.config.cpu_cfs_period : default_cfs_period;
  if (period < min_cfs_microseconds || period > max_cfs_period) {
    return invalid("config.cpu_cfs_period must be from {} to {} microseconds, not {}", min_cfs_microseconds,
                   max_cfs_period, period);
  }
  if (limits.node_cpu_mhz <= 0)
    return invalid("config.cpu_hard_limit needs the node's speed; set cpu_total_compute");
  host.cpu_period = period;
  host.cpu_quota =
      std::max(period * limits.node_cores * limits.cpu_mhz / limits.node_cpu_mhz, min_cfs_microseconds);
  return {};
}

Status add_cores(const SpecInput& input, ContainerSpec& spec) {
  const drivers::Limits& limits = input.launch.limits;
  std::string& cpuset = spec.request.host_config.cpuset_cpus;
  if (!input.config.cpuset_cpus.empty()) {
    const auto ranges = parse_number_ranges(input.config.cpuset_cpus);
    if (!ranges) return ranges.error().within("config.cpuset_cpus");
    cpuset = replace_all(input.config.cpuset_cpus, " ", "");
    return {};
  }
  spec.follows_shared_cores = limits.cores.empty();
  for (const int core : limits.cores.empty() ? limits.shared_cores : limits.cores) {
    cpuset += fmt::format("{}{}", cpuset.empty() ? "" : ",", core);
  }
  return {};
}

Status add_process_limits(const SpecInput& input, HostConfig& host) {
  const TaskConfig& config = input.config;
  const int64_t most_pids = input.options.pids_limit;
  if (most_pids > 0 && config.pids_limit > most_pids) {
    return invalid("config.pids_limit is {}, but this node allows at most {}", config.pids_limit, most_pids);
  }
  host.pids_limit = config.pids_limit > 0 ? config.pids_limit : most_pids;

  if (config.oom_score_adj < 0 || config.oom_score_adj > max_oom_score_adj) {
    return invalid("config.oom_score_adj must be from 0 to {}, not {}", max_oom_score_adj,
                   config.oom_score_adj);
  }
  host.oom_score_adj = config.oom_score_adj > 0 ? config.oom_score_adj : input.options.oom_score_adj;

  for (const auto& [name, text] : config.ulimit) {
    const size_t colon = text.find(':');
    const std::optional<int64_t> soft = parse_integer(text.substr(0, colon));
    const std::optional<int64_t> hard =
        colon == std::string::npos ? soft : parse_integer(text.substr(colon + 1));
    if (!soft || !hard)
      return invalid("config.ulimit: {} must be NUMBER or SOFT:HARD, not {}", quote(name), quote(text));
    host.ulimits.push_back({name, *soft, *hard});
  }
  return {};
}

}  // namespace

Status add_limits(const SpecInput& input, ContainerSpec& spec) {
  for (const auto step : {add_memory, add_cpu_time, add_process_limits}) {
    if (Status status = step(input, spec.request.host_config); !status) return status;
  }
  return add_cores(input, spec);
}

}  // namespace berth::docker
