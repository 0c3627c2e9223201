#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"

// What tasks and nodes really use, as the API shows it.
namespace berth {

// In bytes.
struct MemoryStats {
  int64_t rss = 0;
  int64_t cache = 0;
  int64_t swap = 0;
  int64_t mapped_file = 0;
  int64_t usage = 0;
  int64_t max_usage = 0;
  int64_t kernel_usage = 0;
  int64_t kernel_max_usage = 0;
  std::vector<std::string> measured;  // Which fields mean something, as in "Max Usage".
};
BOOST_DESCRIBE_STRUCT(MemoryStats, (),
                      (rss, cache, swap, mapped_file, usage, max_usage, kernel_usage, kernel_max_usage,
                       measured))
BERTH_FIELD(MemoryStats, rss, .wire = "RSS")

struct CpuStats {
  // In percent of one core.
  double system_mode = 0;
  double user_mode = 0;
  double percent = 0;

  double total_ticks = 0;  // MHz.
  int64_t throttled_periods = 0;
  Duration throttled_time{};
  std::vector<std::string> measured;
};
BOOST_DESCRIBE_STRUCT(CpuStats, (),
                      (system_mode, user_mode, percent, total_ticks, throttled_periods, throttled_time,
                       measured))

struct ResourceUsage {
  MemoryStats memory_stats;
  CpuStats cpu_stats;
  RawJson device_stats;  // Always null.
};
BOOST_DESCRIBE_STRUCT(ResourceUsage, (), (memory_stats, cpu_stats, device_stats))
BERTH_FIELD(ResourceUsage, cpu_stats, .wire = "CpuStats")

struct TaskStats {
  ResourceUsage resource_usage;
  Timestamp timestamp;
  RawJson pids;  // Always null.
};
BOOST_DESCRIBE_STRUCT(TaskStats, (), (resource_usage, timestamp, pids))
BERTH_FIELD(TaskStats, timestamp, .unix_nanos = true)

struct AllocStats {
  ResourceUsage resource_usage;            // The sum over the tasks.
  std::map<std::string, TaskStats> tasks;  // Those that run.
  Timestamp timestamp;
};
BOOST_DESCRIBE_STRUCT(AllocStats, (), (resource_usage, tasks, timestamp))
BERTH_FIELD(AllocStats, timestamp, .unix_nanos = true)
BERTH_DECLARE_JSON(AllocStats);

struct HostMemoryStats {
  int64_t total = 0;
  int64_t available = 0;
  int64_t used = 0;
  int64_t free = 0;
};
BOOST_DESCRIBE_STRUCT(HostMemoryStats, (), (total, available, used, free))

struct HostCpuStats {
  std::string cpu;
  // In percent.
  double user = 0;
  double system = 0;
  double idle = 0;
  double total = 0;
  double total_percent = 0;  // The same as `total`; Nomad has used both names.

  double total_ticks = 0;  // MHz.
};
BOOST_DESCRIBE_STRUCT(HostCpuStats, (), (cpu, user, system, idle, total, total_percent, total_ticks))

struct DiskStats {
  std::string device;
  std::string mountpoint;
  uint64_t size = 0;
  uint64_t used = 0;
  uint64_t available = 0;
  double used_percent = 0;
  double inodes_used_percent = 0;
};
BOOST_DESCRIBE_STRUCT(DiskStats, (),
                      (device, mountpoint, size, used, available, used_percent, inodes_used_percent))

struct HostStats {
  HostMemoryStats memory;
  std::vector<HostCpuStats> cpu;
  std::vector<DiskStats> disk_stats;
  DiskStats alloc_dir_stats;
  std::vector<RawJson> device_stats;  // Always empty.
  int64_t uptime = 0;                 // Seconds.
  Timestamp timestamp;
  double cpu_ticks_consumed = 0;  // MHz.
};
BOOST_DESCRIBE_STRUCT(HostStats, (),
                      (memory, cpu, disk_stats, alloc_dir_stats, device_stats, uptime, timestamp,
                       cpu_ticks_consumed))
BERTH_FIELD(HostStats, timestamp, .unix_nanos = true)
BERTH_DECLARE_JSON(HostStats);

// Also unites the lists of what was measured.
void add_usage(ResourceUsage& sum, const ResourceUsage& part);

// The figure that says best how much memory is in use: cgroup v2 has no RSS.
int64_t memory_in_use(const MemoryStats& memory);

}  // namespace berth
