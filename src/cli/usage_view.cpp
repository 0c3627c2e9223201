#include "cli/usage_view.hpp"

#include <algorithm>
#include <vector>

#include "base/text.hpp"

namespace berth::cli {
namespace {

std::string percent(double value) {
  return fmt::format("{:.2f}%", value);
}

std::string bytes(uint64_t count) {
  return format_bytes(static_cast<int64_t>(count));
}

void add_measured(Report& report, std::string title, const std::vector<std::string>& measured,
                  Pairs figures) {
  std::erase_if(figures, [&](const auto& figure) { return std::ranges::count(measured, figure.first) == 0; });
  if (!figures.empty()) report.push_back({std::move(title), table_of_records({figures})});
}

Section allocation_utilization(const Node& node, const ResourceUsage& sum) {
  const NodeResources& total = node.node_resources;
  const ReservedResources& reserved = node.reserved_resources;
  const Row row = {
      fmt::format("{:.0f}/{} MHz", sum.cpu_stats.total_ticks, total.cpu.cpu_shares - reserved.cpu.cpu_shares),
      format_bytes(memory_in_use(sum.memory_stats)) + "/" +
          format_megabytes(total.memory.memory_mb - reserved.memory.memory_mb)};
  return {"Allocation Resource Utilization", table({{"CPU", "Memory"}, row})};
}

Section host_utilization(const Node& node, const HostStats& host) {
  const Row row = {fmt::format("{:.0f}/{} MHz", host.cpu_ticks_consumed, node.node_resources.cpu.cpu_shares),
                   format_bytes(host.memory.used) + "/" + format_bytes(host.memory.total),
                   bytes(host.alloc_dir_stats.used) + "/" + bytes(host.alloc_dir_stats.size)};
  return {"Host Resource Utilization", table({{"CPU", "Memory", "Disk"}, row})};
}

Report host_details(const HostStats& host) {
  std::vector<std::string> cores;
  for (const HostCpuStats& core : host.cpu) {
    cores.push_back(key_values({{"CPU", core.cpu},
                                {"User", percent(core.user)},
                                {"System", percent(core.system)},
                                {"Idle", percent(core.idle)}}));
  }
  std::vector<std::string> disks;
  for (const DiskStats& disk : host.disk_stats) {
    disks.push_back(key_values({{"Device", disk.device},
                                {"MountPoint", disk.mountpoint},
                                {"Size", bytes(disk.size)},
                                {"Used", bytes(disk.used)},
                                {"Available", bytes(disk.available)},
                                {"Used Percent", percent(disk.used_percent)},
                                {"Inodes Percent", percent(disk.inodes_used_percent)}}));
  }
  return {{"CPU Stats", join(cores, "\n\n")},
          {"Memory Stats", key_values({{"Total", format_bytes(host.memory.total)},
                                       {"Available", format_bytes(host.memory.available)},
                                       {"Used", format_bytes(host.memory.used)},
                                       {"Free", format_bytes(host.memory.free)}})},
          {"Disk Stats", disks.empty() ? "No local disks" : join(disks, "\n\n")}};
}

}  // namespace

Report task_usage_details(const ResourceUsage& usage) {
  const MemoryStats& memory = usage.memory_stats;
  const CpuStats& cpu = usage.cpu_stats;
  Report report;
  add_measured(report, "Memory Stats", memory.measured,
               {{"Cache", format_bytes(memory.cache)},
                {"Kernel Usage", format_bytes(memory.kernel_usage)},
                {"Max Usage", format_bytes(memory.max_usage)},
                {"RSS", format_bytes(memory.rss)},
                {"Swap", format_bytes(memory.swap)},
                {"Usage", format_bytes(memory.usage)}});
  add_measured(report, "CPU Stats", cpu.measured,
               {{"Percent", percent(cpu.percent)},
                {"System Mode", percent(cpu.system_mode)},
                {"Throttled Periods", std::to_string(cpu.throttled_periods)},
                {"Throttled Time", format_duration(cpu.throttled_time)},
                {"User Mode", percent(cpu.user_mode)}});
  return report;
}

Report node_usage_report(const Node& node, const NodeUsage& usage) {
  Report report;
  if (usage.allocations) report.push_back(allocation_utilization(node, *usage.allocations));
  if (usage.host) report.push_back(host_utilization(node, *usage.host));
  if (usage.host && usage.detailed) {
    const Report details = host_details(*usage.host);
    report.insert(report.end(), details.begin(), details.end());
  }
  return report;
}

}  // namespace berth::cli
