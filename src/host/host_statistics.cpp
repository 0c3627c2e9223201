#include "host/host_statistics.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <numeric>
#include <set>

#include <mntent.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>

#include "base/text.hpp"
#include "shim/descriptor.hpp"

namespace berth::host {
namespace {

// The columns of /proc/stat. The two for guests that follow are already counted in the first two.
enum Column : uint8_t { user, nice, kernel, idle, io_wait, irq, soft_irq, steal, column_count };

// The numbers on the line whose first word is `name`.
std::vector<int64_t> numbers_after(std::string_view text, std::string_view name) {
  std::vector<int64_t> numbers;
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find(' ')) != name) continue;
    for (const std::string_view word : split(line, ' ')) {
      if (const auto number = parse_integer(word)) numbers.push_back(*number);
    }
  }
  return numbers;
}

HostCpuStats core_use(std::string_view name, const std::vector<int64_t>& before,
                      const std::vector<int64_t>& after, double core_mhz) {
  std::array<double, column_count> spent{};
  for (size_t i = 0; i < std::min({spent.size(), before.size(), after.size()}); ++i) {
    spent[i] = static_cast<double>(std::max<int64_t>(after[i] - before[i], 0));
  }
  const double all = std::accumulate(spent.begin(), spent.end(), 0.0);
  if (all == 0) return {.cpu = std::string(name), .idle = 100};
  const double busy = 100 * (all - spent[idle] - spent[io_wait]) / all;
  return {.cpu = std::string(name),
          .user = 100 * spent[user] / all,
          .system = 100 * spent[kernel] / all,
          .idle = 100 * spent[idle] / all,
          .total = busy,
          .total_percent = busy,
          .total_ticks = busy / 100 * core_mhz};
}

double percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

DiskStats disk_stats(const std::string& path) {
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) return {};
  const uint64_t used = disk.f_blocks - std::min(disk.f_bfree, disk.f_blocks);
  return {.size = disk.f_blocks * disk.f_frsize,
          .used = used * disk.f_frsize,
          .available = disk.f_bavail * disk.f_frsize,
          .used_percent = percent(used, used + disk.f_bavail),
          .inodes_used_percent = percent(disk.f_files - std::min(disk.f_ffree, disk.f_files), disk.f_files)};
}

// Each local disk once. A network or FUSE mount that has died would hang the question.
std::vector<DiskStats> local_disks() {
  std::vector<DiskStats> disks;
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  std::set<std::string> seen;
  std::array<char, 8192> buffer{};
  mntent mount{};
  while (table && getmntent_r(table.get(), &mount, buffer.data(), buffer.size()) != nullptr) {
    const std::string device = mount.mnt_fsname;
    const std::string_view type = mount.mnt_type;
    const bool is_local = type == "zfs" || (device.starts_with("/dev/") && !type.starts_with("fuse"));
    if (!is_local || !seen.insert(device).second) continue;
    DiskStats& disk = disks.emplace_back(disk_stats(mount.mnt_dir));
    disk.device = device;
    disk.mountpoint = mount.mnt_dir;
  }
  return disks;
}

}  // namespace

std::string read_cpu_times() {
  return shim::read_file("/proc/stat");
}

std::vector<HostCpuStats> cpu_use(std::string_view earlier, std::string_view later, double core_mhz) {
  std::vector<HostCpuStats> cores;
  for (const std::string_view line : split(later, '\n')) {
    const std::string_view name = line.substr(0, line.find(' '));
    if (!name.starts_with("cpu") || name == "cpu") continue;
    cores.push_back(core_use(name, numbers_after(earlier, name), numbers_after(line, name), core_mhz));
  }
  return cores;
}

HostMemoryStats memory_use(std::string_view meminfo) {
  const auto bytes = [&](std::string_view name) {
    const std::vector<int64_t> kilobytes = numbers_after(meminfo, name);
    return kilobytes.empty() ? 0 : kilobytes.front() * 1024;
  };
  const int64_t total = bytes("MemTotal:");
  const int64_t available = bytes("MemAvailable:");
  return {.total = total, .available = available, .used = total - available, .free = bytes("MemFree:")};
}

HostStats measure_host(std::string_view earlier_cpu_times, double core_mhz, const std::string& alloc_dir) {
  HostStats stats{.memory = memory_use(shim::read_file("/proc/meminfo")),
                  .cpu = cpu_use(earlier_cpu_times, read_cpu_times(), core_mhz),
                  .disk_stats = local_disks(),
                  .alloc_dir_stats = disk_stats(alloc_dir)};
  for (const HostCpuStats& core : stats.cpu) {
    stats.cpu_ticks_consumed += core.total_ticks;
  }
  if (struct sysinfo info{}; sysinfo(&info) == 0) stats.uptime = info.uptime;
  return stats;
}

}  // namespace berth::host
