#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/values.hpp"
#include "docker/options.hpp"

// The body of POST /containers/create, under the Engine API's names. What is empty or zero is not sent.
namespace berth::docker {

using Strings = std::vector<std::string>;

struct PortBinding {
  std::string host_ip;
  std::string host_port;
};

struct BindOptions {
  std::string propagation;
};

struct VolumeDriver {
  std::string name;
  StringMap options;
};

struct VolumeOptions {
  bool no_copy = false;
  StringMap labels;
  std::optional<VolumeDriver> driver_config;
};

struct TmpfsOptions {
  int64_t size_bytes = 0;
  int64_t mode = 0;
};

struct EngineMount {
  std::string type;  // "bind", "volume" or "tmpfs".
  std::string source;
  std::string target;
  bool read_only = false;
  std::optional<BindOptions> bind_options;
  std::optional<VolumeOptions> volume_options;
  std::optional<TmpfsOptions> tmpfs_options;
};

struct Device {
  std::string path_on_host;
  std::string path_in_container;
  std::string cgroup_permissions;
};

struct Ulimit {
  std::string name;
  int64_t soft = 0;
  int64_t hard = 0;
};

struct HostConfig {
  Strings binds;  // "source:target:options". The engine creates a source that is missing.
  std::vector<EngineMount> mounts;
  StringMap tmpfs;
  std::string volume_driver;
  std::vector<Device> devices;
  StringMap storage_opt;
  bool readonly_rootfs = false;
  int64_t shm_size = 0;

  int64_t memory = 0;
  int64_t memory_reservation = 0;
  int64_t memory_swap = 0;
  std::optional<int64_t> memory_swappiness;
  int64_t cpu_shares = 0;
  int64_t cpu_period = 0;
  int64_t cpu_quota = 0;
  std::string cpuset_cpus;
  int64_t pids_limit = 0;
  int64_t oom_score_adj = 0;
  std::vector<Ulimit> ulimits;
  std::string cgroup_parent;

  std::string network_mode;
  std::map<std::string, std::vector<PortBinding>> port_bindings;  // By "80/tcp".
  Strings dns;
  Strings dns_search;
  Strings dns_options;
  Strings extra_hosts;

  bool privileged = false;
  Strings cap_add;
  Strings cap_drop;
  Strings security_opt;
  Strings group_add;
  StringMap sysctls;
  std::string ipc_mode;
  std::string pid_mode;
  std::string uts_mode;
  std::string userns_mode;
  std::string cgroupns_mode;
  std::string runtime;
  std::optional<bool> init;
  LogConfig log_config;
};

struct Healthcheck {
  Strings test;
};

struct FixedAddresses {
  std::string ipv4_address;
  std::string ipv6_address;
};

struct EndpointConfig {
  Strings aliases;
  std::optional<FixedAddresses> ipam_config;
  std::string mac_address;
};

struct NetworkingConfig {
  std::map<std::string, EndpointConfig> endpoints_config;  // By the network's name.
};

struct CreateRequest {
  std::string image;
  Strings entrypoint;
  Strings cmd;
  Strings env;
  std::string user;
  std::string working_dir;
  std::string hostname;
  std::string mac_address;
  bool tty = false;
  bool open_stdin = false;
  StringMap labels;
  std::map<std::string, StringMap> exposed_ports;  // By "80/tcp". The values are empty.
  std::optional<Healthcheck> healthcheck;
  HostConfig host_config;
  std::optional<NetworkingConfig> networking_config;
};

std::string request_body(const CreateRequest& request);

}  // namespace berth::docker
