#pragma once

#include <optional>
#include <string>

#include "config/server_config.hpp"
#include "config/setting_types.hpp"

namespace berth::config {

struct Reserved {
  int64_t cpu = 0;
  int64_t memory = 0;
  int64_t disk = 0;
  std::string cores;
  std::string reserved_ports;
};
BOOST_DESCRIBE_STRUCT(Reserved, (), (cpu, memory, disk, cores, reserved_ports))

struct HostVolume {
  static constexpr bool lenient = true;
  std::string path;
  bool read_only = false;
};
BOOST_DESCRIBE_STRUCT(HostVolume, (), (path, read_only))

struct HostNetwork {
  static constexpr bool lenient = true;
  std::string cidr;
  std::string interface;
  std::string reserved_ports;
};
BOOST_DESCRIBE_STRUCT(HostNetwork, (), (cidr, interface, reserved_ports))

struct Artifact {
  static constexpr bool lenient = true;
  std::optional<Duration> http_read_timeout;
  std::optional<Duration> gcs_timeout;
  std::optional<Duration> git_timeout;
  std::optional<Duration> hg_timeout;
  std::optional<Duration> s3_timeout;
  std::optional<ByteSize> http_max_size;
  std::optional<ByteSize> decompression_size_limit;
  std::optional<int64_t> decompression_file_count_limit;
  std::optional<bool> disable_artifact_inspection;
  std::optional<bool> disable_filesystem_isolation;
  std::optional<Strings> filesystem_isolation_extra_paths;
  std::string set_environment_variables;
};
BOOST_DESCRIBE_STRUCT(Artifact, (),
                      (http_read_timeout, gcs_timeout, git_timeout, hg_timeout, s3_timeout, http_max_size,
                       decompression_size_limit, decompression_file_count_limit, disable_artifact_inspection,
                       disable_filesystem_isolation, filesystem_isolation_extra_paths,
                       set_environment_variables))

struct TemplateWait {
  static constexpr bool lenient = true;
  std::optional<Duration> min;
  std::optional<Duration> max;
};
BOOST_DESCRIBE_STRUCT(TemplateWait, (), (min, max))

struct TemplateRetry {
  static constexpr bool lenient = true;
  std::optional<int64_t> attempts;
  std::optional<Duration> backoff;
  std::optional<Duration> max_backoff;
};
BOOST_DESCRIBE_STRUCT(TemplateRetry, (), (attempts, backoff, max_backoff))

struct Templates {
  static constexpr bool lenient = true;
  std::optional<Strings> function_denylist;
  std::optional<Strings> function_blacklist;
  bool disable_file_sandbox = false;
  bool use_client_consul_token = false;
  std::optional<Duration> max_stale;
  std::optional<Duration> block_query_wait;
  TemplateWait wait;
  TemplateWait wait_bounds;
  TemplateRetry consul_retry;
  TemplateRetry vault_retry;
  TemplateRetry nomad_retry;
};
BOOST_DESCRIBE_STRUCT(Templates, (),
                      (function_denylist, function_blacklist, disable_file_sandbox, use_client_consul_token,
                       max_stale, block_query_wait, wait, wait_bounds, consul_retry, vault_retry,
                       nomad_retry))

struct DrainOnShutdown {
  static constexpr bool lenient = true;
  std::string deadline;
  std::optional<bool> force;
  std::optional<bool> ignore_system_jobs;
  bool operator==(const DrainOnShutdown&) const = default;
};
BOOST_DESCRIBE_STRUCT(DrainOnShutdown, (), (deadline, force, ignore_system_jobs))

struct DynamicUsers {
  static constexpr bool lenient = true;
  std::optional<int64_t> dynamic_user_min;
  std::optional<int64_t> dynamic_user_max;
};
BOOST_DESCRIBE_STRUCT(DynamicUsers, (), (dynamic_user_min, dynamic_user_max))

struct LocalVolumes {
  std::optional<bool> enabled;
  std::string directory;
};
BOOST_DESCRIBE_STRUCT(LocalVolumes, (), (enabled, directory))

struct FingerprintRetry {
  static constexpr bool lenient = true;
  Duration retry_interval{};
  int64_t retry_attempts = 0;
  std::optional<bool> exit_on_failure;
};
BOOST_DESCRIBE_STRUCT(FingerprintRetry, (), (retry_interval, retry_attempts, exit_on_failure))

struct TaskNetworking {
  static constexpr bool inlined = true;
  std::string cni_path;
  std::string cni_config_dir;
  std::string bridge_network_name;
  std::string bridge_network_subnet;
  std::string bridge_network_subnet_ipv6;
  bool bridge_network_hairpin_mode = false;
  std::optional<bool> bind_wildcard_default_host_network;
};
BOOST_DESCRIBE_STRUCT(TaskNetworking, (),
                      (cni_path, cni_config_dir, bridge_network_name, bridge_network_subnet,
                       bridge_network_subnet_ipv6, bridge_network_hairpin_mode,
                       bind_wildcard_default_host_network))

struct ClientConfig {
  bool enabled = false;
  Strings servers;
  ServerJoin server_join;
  std::string node_class;
  std::string node_pool;
  int64_t node_max_allocs = 0;
  StringTable meta;
  StringTable options;
  std::optional<bool> no_host_uuid;

  std::string state_dir;
  std::string alloc_dir;
  std::string alloc_mounts_dir;
  std::string host_volumes_dir;
  std::string host_volume_plugin_dir;
  std::string common_plugin_dir;
  std::string log_file;

  int64_t cpu_total_compute = 0;
  bool cpu_disable_dmidecode = false;
  std::string reservable_cores;
  int64_t memory_total_mb = 0;
  int64_t disk_total_mb = 0;
  int64_t disk_free_mb = 0;
  Reserved reserved;
  Named<FingerprintRetry> fingerprint;
  RawBlock stats;

  std::string network_interface;
  std::string preferred_address_family;
  int64_t network_speed = 0;
  int64_t min_dynamic_port = 0;
  int64_t max_dynamic_port = 0;
  int64_t client_min_port = 0;
  int64_t client_max_port = 0;
  Named<HostNetwork> host_network;
  TaskNetworking networking;

  Duration gc_interval{};
  double gc_disk_usage_threshold = 0;
  double gc_inode_usage_threshold = 0;
  int64_t gc_max_allocs = 0;
  int64_t gc_parallel_destroys = 0;
  bool gc_volumes_on_node_gc = false;

  CheckedAtStart<Duration> max_kill_timeout;
  bool disable_remote_exec = false;
  std::optional<bool> nomad_service_discovery;
  std::string cgroup_parent;
  StringTable chroot_env;
  Named<HostVolume> host_volume;
  LocalVolumes local_volumes;
  Artifact artifact;
  Templates template_;
  DynamicUsers users;
  DrainOnShutdown drain_on_shutdown;
};
BOOST_DESCRIBE_STRUCT(ClientConfig, (),
                      (enabled, servers, server_join, node_class, node_pool, node_max_allocs, meta, options,
                       no_host_uuid, state_dir, alloc_dir, alloc_mounts_dir, host_volumes_dir,
                       host_volume_plugin_dir, common_plugin_dir, log_file, cpu_total_compute,
                       cpu_disable_dmidecode, reservable_cores, memory_total_mb, disk_total_mb, disk_free_mb,
                       reserved, fingerprint, stats, network_interface, preferred_address_family,
                       network_speed, min_dynamic_port, max_dynamic_port, client_min_port, client_max_port,
                       host_network, networking, gc_interval, gc_disk_usage_threshold,
                       gc_inode_usage_threshold, gc_max_allocs, gc_parallel_destroys, gc_volumes_on_node_gc,
                       max_kill_timeout, disable_remote_exec, nomad_service_discovery, cgroup_parent,
                       chroot_env, host_volume, local_volumes, artifact, template_, users, drain_on_shutdown))
BERTH_FIELD(ClientConfig, template_, .wire = "TemplateConfig")
BERTH_FIELD(ClientConfig, host_volume, .wire = "HostVolumes")
BERTH_FIELD(ClientConfig, host_network, .wire = "HostNetworks")

struct Plugin {
  static constexpr bool lenient = true;
  Strings args;
  RawBlock config;
};
BOOST_DESCRIBE_STRUCT(Plugin, (), (args, config))

// The `config` block of `plugin "raw_exec"`.
struct RawExecConfig {
  std::optional<bool> enabled;
  std::string denied_host_uids;
  std::string denied_host_gids;
  Strings denied_envvars;
  bool no_cgroups = false;
};
BOOST_DESCRIBE_STRUCT(RawExecConfig, (),
                      (enabled, denied_host_uids, denied_host_gids, denied_envvars, no_cgroups))

}  // namespace berth::config
