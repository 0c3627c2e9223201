#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"
#include "model/network.hpp"
#include "model/volume_grant.hpp"

// What the scheduler has set aside on a node for one allocation.
namespace berth {

struct AllocatedCpu {
  int64_t cpu_shares = 0;  // For a task with reserved cores, their worth in MHz.
  List<int> reserved_cores;
  bool operator==(const AllocatedCpu&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocatedCpu, (), (cpu_shares, reserved_cores))
BERTH_FIELD(AllocatedCpu, cpu_shares, .wire = "CpuShares")

struct AllocatedMemory {
  int64_t memory_mb = 0;
  int64_t memory_max_mb = 0;
  bool operator==(const AllocatedMemory&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocatedMemory, (), (memory_mb, memory_max_mb))

struct AllocatedTask {
  AllocatedCpu cpu;
  AllocatedMemory memory;
  List<NetworkResource> networks;  // Task-level ports, with `ip` and each port's value filled in.
  bool operator==(const AllocatedTask&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocatedTask, (), (cpu, memory, networks))
BERTH_FIELD(AllocatedTask, cpu, .wire = "Cpu")

struct PortMapping {
  std::string label;
  int value = 0;
  int to = 0;
  std::string host_ip;
  bool ignore_collision = false;
  bool operator==(const PortMapping&) const = default;
};
BOOST_DESCRIBE_STRUCT(PortMapping, (), (label, value, to, host_ip, ignore_collision))

struct AllocatedShared {
  int64_t disk_mb = 0;
  List<NetworkResource> networks;  // The group's network, for display; `ports` is what counts.
  List<PortMapping> ports;
  List<VolumeGrant> volumes;
  bool operator==(const AllocatedShared&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocatedShared, (), (disk_mb, networks, ports, volumes))
BERTH_FIELD(AllocatedShared, volumes, .internal = true)

struct AllocatedResources {
  Map<AllocatedTask> tasks;
  AllocatedShared shared;
  // The most that its tasks need at one time: lifecycle tasks that never overlap do not add up.
  int64_t peak_cpu_shares = 0;
  int64_t peak_memory_mb = 0;
  bool operator==(const AllocatedResources&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocatedResources, (), (tasks, shared, peak_cpu_shares, peak_memory_mb))
BERTH_FIELD(AllocatedResources, peak_cpu_shares, .internal = true)
BERTH_FIELD(AllocatedResources, peak_memory_mb, .internal = true)
BERTH_DECLARE_JSON(AllocatedResources);

}  // namespace berth
