#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/values.hpp"
#include "model/allocated_resources.hpp"
#include "model/network.hpp"

// All that a driver is told of one start of a task.
namespace berth::drivers {

// Whose task it is, for labels and names.
struct Origin {
  std::string alloc_id;
  std::string namespace_;
  std::string job_id;
  std::string job_name;
  std::string parent_job_id;
  std::string group;
  std::string node_id;
  std::string node_name;
};

struct LogLimits {
  bool disabled = false;
  int max_files = 10;
  int64_t max_file_bytes = int64_t{10} << 20;
};

// Zero means no limit.
struct Limits {
  int64_t cpu_mhz = 0;
  int64_t node_cpu_mhz = 0;  // Over all of the node's cores.
  int node_cores = 0;
  std::vector<int> cores;  // Reserved for this task, which may use no others. Empty for the shared ones.
  std::vector<int> shared_cores;  // Those that no task has reserved. Empty if that is all of them.

  int64_t memory_mb = 0;
  // Where set, this is the limit and `memory_mb` only a reservation. Negative for no limit at all.
  int64_t memory_max_mb = 0;
};

struct Mount {
  enum class Propagation : uint8_t { none, host_to_task, bidirectional };

  std::string host_path;
  std::string task_path;  // Absolute, as the task sees it.
  bool read_only = false;
  Propagation propagation = Propagation::none;
  std::string selinux_label;
};

struct Network {
  std::string namespace_path;  // The allocation's own namespace, with its ports mapped. Empty for none.
  std::string hostname;        // Empty for the driver's default.

  // Files to show the task as /etc/hosts and /etc/resolv.conf. Empty for the driver's default.
  std::string hosts_file;
  std::string resolv_conf;
  std::optional<DnsConfig> dns;  // What `resolv_conf` says, for a driver that writes the file itself.

  List<PortMapping> group_ports;
  List<PortMapping> task_ports;  // From the task's own `resources.network`.
};

// For a task that must not outlast its node's lease.
struct Leash {
  std::string lease_path;            // Empty for any other.
  std::vector<std::string> volumes;  // Where the node has mounted them.
};

struct Launch {
  std::string run_id;  // A UUID, never used twice.
  std::string task;
  Origin origin;
  std::string user;        // Empty for the driver's default.
  RawJson config;          // With every ${...} resolved.
  StringMap env;           // The task's own variables.
  StringMap host_env;      // To inherit; `env` overrides it. Empty for a driver of images.
  std::string alloc_root;  // Holds alloc/ and the task's directory.
  LogLimits logs;
  Limits limits;
  std::vector<Mount> mounts;  // Volumes. The task's own directories are the driver's affair.
  Network network;
  Leash leash;
};

}  // namespace berth::drivers
