#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/values.hpp"
#include "docker/create_request.hpp"
#include "docker/options.hpp"

// A task's `config` block. Podman's keys are translated into Docker's, so the rest knows one form.
namespace berth::docker {

struct AuthBlock {
  std::string username;
  std::string password;
  std::string email;
  std::string server_address;
};

struct DeviceBlock {
  std::string host_path;
  std::string container_path;
  std::string cgroup_permissions;
};

struct HealthchecksBlock {
  bool disable = false;
};

struct LoggingBlock {
  std::string type;
  std::string driver;  // Another name for `type`.
  StringMap config;
};

struct BindBlock {
  std::string propagation;
};

struct TmpfsBlock {
  int64_t size = 0;
  int64_t mode = 0;
};

struct VolumeDriverBlock {
  std::string name;
  StringMap options;
};

struct VolumeBlock {
  bool no_copy = false;
  StringMap labels;
  VolumeDriverBlock driver_config;
};

struct MountBlock {
  std::string type;
  std::string target;
  std::string source;
  bool readonly = false;
  BindBlock bind_options;
  TmpfsBlock tmpfs_options;
  VolumeBlock volume_options;
};

// The keys that both drivers have, with one meaning.
struct SharedKeys {
  std::string image;
  bool force_pull = false;
  std::string image_pull_timeout;
  bool auth_soft_fail = false;

  std::string command;
  Strings args;
  bool init = false;
  bool tty = false;
  StringMap labels;

  Strings volumes;
  bool readonly_rootfs = false;

  bool cpu_hard_limit = false;
  int64_t cpu_cfs_period = 0;
  int64_t pids_limit = 0;
  StringMap ulimit;

  std::string network_mode;
  Strings ports;
  StringMap port_map;
  std::string hostname;
  std::string ipv4_address;
  std::string ipv6_address;
  Strings extra_hosts;

  bool privileged = false;
  Strings cap_add;
  Strings cap_drop;
  Strings security_opt;
  StringMap sysctl;
};

struct DockerKeys {
  std::string load;
  AuthBlock auth;

  Strings entrypoint;
  std::string work_dir;
  bool interactive = false;
  LoggingBlock logging;
  HealthchecksBlock healthchecks;
  int64_t container_exists_attempts = 0;

  std::string volume_driver;
  std::vector<MountBlock> mount;
  std::vector<MountBlock> mounts;
  std::vector<DeviceBlock> devices;
  StringMap storage_opt;
  int64_t shm_size = 0;

  int64_t memory_hard_limit = 0;
  std::string cpuset_cpus;
  int64_t oom_score_adj = 0;

  Strings network_aliases;
  std::string mac_address;
  bool advertise_ipv6_address = false;
  Strings dns_servers;
  Strings dns_search_domains;
  Strings dns_options;

  Strings group_add;
  std::string ipc_mode;
  std::string pid_mode;
  std::string uts_mode;
  std::string userns_mode;
  std::string cgroupns;
  std::string runtime;
  std::string isolation;
};

// What only a podman task can say.
struct PodmanExtras {
  bool verify_tls = true;
  std::string archive;  // From an `image` that names one.
  std::string init_path;
  std::string socket;
  StringMap tmpfs;
  int64_t memory_reservation = 0;  // Bytes.
  int64_t memory_swap = 0;
  std::optional<int64_t> memory_swappiness;
};

struct TaskConfig : SharedKeys, DockerKeys, PodmanExtras {};

Result<TaskConfig> read_task_config(Flavor flavor, const RawJson& json);

}  // namespace berth::docker
