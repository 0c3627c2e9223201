#include "model/driver_schema.hpp"

#include <algorithm>
#include <array>

namespace berth {
namespace {

using enum ConfigType;

constexpr auto raw_exec_keys = std::to_array<ConfigKey>({
    {.name = "command", .required = true},
    {"args", string_list},
    {"work_dir", string},
    {"oom_score_adj", number},
    {"denied_envvars", string_list},
    {"cgroup_v1_override", string_map},
    {"cgroup_v2_override", string},
});

constexpr auto exec_keys = std::to_array<ConfigKey>({
    {.name = "command", .required = true},
    {"args", string_list},
    {"work_dir", string},
    {"pid_mode", string},
    {"ipc_mode", string},
    {"cap_add", string_list},
    {"cap_drop", string_list},
});

constexpr auto java_keys = std::to_array<ConfigKey>({
    {"class", string},
    {"class_path", string},
    {"jar_path", string},
    {"jvm_options", string_list},
    {"args", string_list},
    {"work_dir", string},
    {"pid_mode", string},
    {"ipc_mode", string},
    {"cap_add", string_list},
    {"cap_drop", string_list},
});

constexpr auto qemu_keys = std::to_array<ConfigKey>({
    {.name = "image_path", .required = true},
    {"emulator", string},
    {"machine_type", string},
    {"drive_interface", string},
    {"accelerator", string},
    {"graceful_shutdown", boolean},
    {"guest_agent", boolean},
    {"args", string_list},
    {"port_map", string_map},
});

constexpr auto docker_auth = std::to_array<ConfigKey>({
    {"username", string},
    {"password", string},
    {"email", string},
    {"server_address", string},
});

constexpr auto docker_device = std::to_array<ConfigKey>({
    {"host_path", string},
    {"container_path", string},
    {"cgroup_permissions", string},
});

constexpr auto docker_healthchecks = std::to_array<ConfigKey>({
    {"disable", boolean},
});

constexpr auto docker_logging = std::to_array<ConfigKey>({
    {"type", string},
    {"driver", string},
    {"config", string_map},
});

constexpr auto docker_bind_options = std::to_array<ConfigKey>({
    {"propagation", string},
});

constexpr auto docker_tmpfs_options = std::to_array<ConfigKey>({
    {"size", number},
    {"mode", number},
});

constexpr auto docker_volume_driver = std::to_array<ConfigKey>({
    {"name", string},
    {"options", string_map},
});

constexpr auto docker_volume_options = std::to_array<ConfigKey>({
    {"no_copy", boolean},
    {"labels", string_map},
    {"driver_config", block, docker_volume_driver},
});

constexpr auto docker_mount = std::to_array<ConfigKey>({
    {"type", string},
    {"target", string},
    {"source", string},
    {"readonly", boolean},
    {"bind_options", block, docker_bind_options},
    {"tmpfs_options", block, docker_tmpfs_options},
    {"volume_options", block, docker_volume_options},
});

constexpr auto docker_keys = std::to_array<ConfigKey>({
    {.name = "image", .required = true},
    {"advertise_ipv6_address", boolean},
    {"args", string_list},
    {"auth", block, docker_auth},
    {"auth_soft_fail", boolean},
    {"cap_add", string_list},
    {"cap_drop", string_list},
    {"cgroupns", string},
    {"command", string},
    {"container_exists_attempts", number},
    {"cpu_cfs_period", number},
    {"cpu_hard_limit", boolean},
    {"cpuset_cpus", string},
    {"devices", blocks, docker_device},
    {"dns_options", string_list},
    {"dns_search_domains", string_list},
    {"dns_servers", string_list},
    {"entrypoint", string_list},
    {"extra_hosts", string_list},
    {"force_pull", boolean},
    {"group_add", string_list},
    {"healthchecks", block, docker_healthchecks},
    {"hostname", string},
    {"image_pull_timeout", string},
    {"init", boolean},
    {"interactive", boolean},
    {"ipc_mode", string},
    {"ipv4_address", string},
    {"ipv6_address", string},
    {"isolation", string},
    {"labels", string_map},
    {"load", string},
    {"logging", block, docker_logging},
    {"mac_address", string},
    {"memory_hard_limit", number},
    {"mount", blocks, docker_mount},
    {"mounts", blocks, docker_mount},
    {"network_aliases", string_list},
    {"network_mode", string},
    {"oom_score_adj", number},
    {"pid_mode", string},
    {"pids_limit", number},
    {"port_map", string_map},
    {"ports", string_list},
    {"privileged", boolean},
    {"readonly_rootfs", boolean},
    {"runtime", string},
    {"security_opt", string_list},
    {"shm_size", number},
    {"storage_opt", string_map},
    {"sysctl", string_map},
    {"tty", boolean},
    {"ulimit", string_map},
    {"userns_mode", string},
    {"uts_mode", string},
    {"volume_driver", string},
    {"volumes", string_list},
    {"work_dir", string},
});

constexpr auto podman_auth = std::to_array<ConfigKey>({
    {"username", string},
    {"password", string},
    {"tls_verify", boolean},
});

constexpr auto podman_logging = std::to_array<ConfigKey>({
    {"driver", string},
    {"options", string_map},
});

constexpr auto podman_keys = std::to_array<ConfigKey>({
    {.name = "image", .required = true},
    {"apparmor_profile", string},
    {"args", string_list},
    {"auth", block, podman_auth},
    {"auth_soft_fail", boolean},
    {"cap_add", string_list},
    {"cap_drop", string_list},
    {"command", string},
    {"cpu_cfs_period", number},
    {"cpu_hard_limit", boolean},
    {"devices", string_list},
    {"entrypoint", string_or_list},
    {"extra_hosts", string_list},
    {"force_pull", boolean},
    {"hostname", string},
    {"image_pull_timeout", string},
    {"init", boolean},
    {"init_path", string},
    {"ipv4_address", string},
    {"ipv6_address", string},
    {"labels", string_map},
    {"logging", block, podman_logging},
    {"memory_reservation", string},
    {"memory_swap", string},
    {"memory_swappiness", number},
    {"network_mode", string},
    {"pids_limit", number},
    {"port_map", string_map},
    {"ports", string_list},
    {"privileged", boolean},
    {"readonly_rootfs", boolean},
    {"security_opt", string_list},
    {"selinux_opts", string_list},
    {"shm_size", string},
    {"socket", string},
    {"static_ips", string_list},
    {"static_mac", string},
    {"sysctl", string_map},
    {"tmpfs", string_list},
    {"tty", boolean},
    {"ulimit", string_map},
    {"userns", string},
    {"volumes", string_list},
    {"working_dir", string},
});

constexpr auto schemas = std::to_array<DriverSchema>({
    {.name = "raw_exec", .keys = raw_exec_keys},
    {.name = "exec", .keys = exec_keys},
    {.name = "docker", .keys = docker_keys},
    {.name = "java", .keys = java_keys},
    {.name = "qemu", .keys = qemu_keys},
    {.name = "podman", .keys = podman_keys},
});

}  // namespace

std::span<const DriverSchema> driver_schemas() {
  return schemas;
}

const DriverSchema* find_driver_schema(std::string_view driver) {
  const auto* const found = std::ranges::find(schemas, driver, &DriverSchema::name);
  return found == schemas.end() ? nullptr : found;
}

}  // namespace berth
