#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "netaddr/interface.hpp"

// Facts that the kernel tells of this machine. Whatever cannot be read is left empty.
namespace berth::host {

struct Machine {
  std::string hostname;
  std::string kernel_name;
  std::string kernel_version;
  std::string kernel_arch;
  std::string os_name;
  std::string os_version;
  int cgroups_version = 0;

  std::string cpu_model;
  int64_t core_mhz = 0;
  std::vector<int> cores;
  std::vector<int> allowed_cores;  // Those that this process may run on.
  int64_t memory_bytes = 0;

  std::string volume;  // The device that holds the allocations' directories.
  int64_t volume_bytes = 0;

  netaddr::Interfaces interfaces;
  std::map<std::string, int> link_mbits;  // By interface.
};

Machine inspect_machine(const std::string& alloc_dir);

// In the kernel's order.
netaddr::Interfaces list_interfaces();

std::string host_name();
std::string boot_id();

// The start of a small file such as those in /proc and /sys, trimmed. "" if it cannot be read.
std::string read_fact(const std::string& path);

}  // namespace berth::host
