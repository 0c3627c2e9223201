#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/statistics.hpp"

// What the whole machine uses. Whatever cannot be read is left at zero.
namespace berth::host {

// The text of /proc/stat.
std::string read_cpu_times();

// For the time between two readings.
std::vector<HostCpuStats> cpu_use(std::string_view earlier, std::string_view later, double core_mhz);

// From the text of /proc/meminfo.
HostMemoryStats memory_use(std::string_view meminfo);

// Blocks. CPU use is counted since `earlier_cpu_times` was read. The timestamp is left unset.
HostStats measure_host(std::string_view earlier_cpu_times, double core_mhz, const std::string& alloc_dir);

}  // namespace berth::host
