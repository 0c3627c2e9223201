#include "docker/task_config.hpp"

#include <cmath>
#include <string_view>
#include <utility>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "drivers/config_reader.hpp"

namespace berth::docker {

BOOST_DESCRIBE_STRUCT(AuthBlock, (), (username, password, email, server_address))
BOOST_DESCRIBE_STRUCT(DeviceBlock, (), (host_path, container_path, cgroup_permissions))
BOOST_DESCRIBE_STRUCT(HealthchecksBlock, (), (disable))
BOOST_DESCRIBE_STRUCT(LoggingBlock, (), (type, driver, config))
BOOST_DESCRIBE_STRUCT(BindBlock, (), (propagation))
BOOST_DESCRIBE_STRUCT(TmpfsBlock, (), (size, mode))
BOOST_DESCRIBE_STRUCT(VolumeDriverBlock, (), (name, options))
BOOST_DESCRIBE_STRUCT(VolumeBlock, (), (no_copy, labels, driver_config))
BOOST_DESCRIBE_STRUCT(MountBlock, (),
                      (type, target, source, readonly, bind_options, tmpfs_options, volume_options))
BOOST_DESCRIBE_STRUCT(SharedKeys, (),
                      (image, force_pull, image_pull_timeout, auth_soft_fail, command, args, init, tty,
                       labels, volumes, readonly_rootfs, cpu_hard_limit, cpu_cfs_period, pids_limit, ulimit,
                       network_mode, ports, port_map, hostname, ipv4_address, ipv6_address, extra_hosts,
                       privileged, cap_add, cap_drop, security_opt, sysctl))
BOOST_DESCRIBE_STRUCT(DockerKeys, (),
                      (load, auth, entrypoint, work_dir, interactive, logging, healthchecks,
                       container_exists_attempts, volume_driver, mount, mounts, devices, storage_opt,
                       shm_size, memory_hard_limit, cpuset_cpus, oom_score_adj, network_aliases, mac_address,
                       advertise_ipv6_address, dns_servers, dns_search_domains, dns_options, group_add,
                       ipc_mode, pid_mode, uts_mode, userns_mode, cgroupns, runtime, isolation))

namespace {

struct PodmanAuth {
  std::string username;
  std::string password;
  bool tls_verify = true;
};
BOOST_DESCRIBE_STRUCT(PodmanAuth, (), (username, password, tls_verify))

struct PodmanLogging {
  std::string driver;
  StringMap options;
};
BOOST_DESCRIBE_STRUCT(PodmanLogging, (), (driver, options))

// The keys whose name or type differs from Docker's.
struct PodmanKeys {
  std::string apparmor_profile;
  PodmanAuth auth;
  Strings devices;
  drivers::StringOrList entrypoint;
  std::string init_path;
  PodmanLogging logging;
  std::string memory_reservation;
  std::string memory_swap;
  std::optional<int64_t> memory_swappiness;
  Strings selinux_opts;
  std::string shm_size;
  std::string socket;
  Strings static_ips;
  std::string static_mac;
  Strings tmpfs;
  std::string userns;
  std::string working_dir;
};
BOOST_DESCRIBE_STRUCT(PodmanKeys, (),
                      (apparmor_profile, auth, devices, entrypoint, init_path, logging, memory_reservation,
                       memory_swap, memory_swappiness, selinux_opts, shm_size, socket, static_ips, static_mac,
                       tmpfs, userns, working_dir))

template <class OwnKeys>
Status read_keys(Flavor flavor, const RawJson& json, SharedKeys& shared, OwnKeys& own) {
  std::vector<drivers::ConfigOption> options = drivers::config_options(shared);
  for (drivers::ConfigOption& option : drivers::config_options(own)) {
    options.push_back(std::move(option));
  }
  return drivers::read_options(driver_name(flavor), json, options);
}

// As in "100m" and "1.5GB". The units are powers of 1024.
Status read_size(std::string_view key, const std::string& text, int64_t& bytes) {
  if (text.empty()) return {};
  std::string digits = to_lower(text);
  if (digits.ends_with("ib")) digits.resize(digits.size() - 2);
  if (digits.ends_with('b')) digits.pop_back();
  const size_t unit = digits.empty() ? std::string::npos : std::string_view("kmgt").find(digits.back());
  if (unit != std::string::npos) digits.pop_back();
  const double size = std::ldexp(parse_number(trim(digits)).value_or(-1),
                                 unit == std::string::npos ? 0 : 10 * (static_cast<int>(unit) + 1));
  if (!(size >= 0 && size < 0x1p62)) {
    return invalid(R"(config.{} must be a size such as "100m", not {})", key, quote(text));
  }
  bytes = static_cast<int64_t>(size);
  return {};
}

// "host[:container][:permissions]"
Result<DeviceBlock> read_device(const std::string& text) {
  std::vector<std::string_view> parts = split(text, ':');
  DeviceBlock device;
  if (parts.size() > 1 && !parts.back().starts_with('/')) {
    device.cgroup_permissions = parts.back();
    parts.pop_back();
  }
  if (parts.empty() || parts.size() > 2) {
    return invalid("config.devices: {} is not HOST_PATH[:CONTAINER_PATH][:PERMISSIONS]", quote(text));
  }
  device.host_path = parts.front();
  device.container_path = parts.back();
  return device;
}

// "TRANSPORT:PATH[:NAME]" names an archive, and the image is whatever that holds.
void take_archive(TaskConfig& config) {
  for (const std::string_view transport : {"docker-archive:", "oci-archive:"}) {
    if (!config.image.starts_with(transport)) continue;
    const std::string rest = std::exchange(config.image, "").substr(transport.size());
    config.archive = rest.substr(0, rest.find(':'));
  }
}

Status translate(PodmanKeys keys, TaskConfig& config) {
  take_archive(config);
  config.auth = {.username = keys.auth.username, .password = keys.auth.password};
  config.verify_tls = keys.auth.tls_verify;
  config.entrypoint = std::move(keys.entrypoint.items);
  std::erase(config.entrypoint, "");
  config.init_path = keys.init_path;
  config.socket = keys.socket;
  config.mac_address = keys.static_mac;
  config.userns_mode = keys.userns;
  config.work_dir = keys.working_dir;
  config.memory_swappiness = keys.memory_swappiness;
  // "nomad" asks only that the output reach the task's log files.
  if (keys.logging.driver != "nomad")
    config.logging = {.type = keys.logging.driver, .config = keys.logging.options};

  if (!keys.apparmor_profile.empty()) config.security_opt.push_back("apparmor=" + keys.apparmor_profile);
  for (const std::string& label : keys.selinux_opts) {
    config.security_opt.push_back("label=" + label);
  }
  for (const std::string& entry : keys.tmpfs) {
    const size_t colon = entry.find(':');
    config.tmpfs[entry.substr(0, colon)] = colon == std::string::npos ? "" : entry.substr(colon + 1);
  }
  for (const std::string& address : keys.static_ips) {
    std::string& slot = address.find(':') == std::string::npos ? config.ipv4_address : config.ipv6_address;
    if (!slot.empty())
      return invalid("config.static_ips: a container can have one IPv4 and one IPv6 address");
    slot = address;
  }
  for (const std::string& text : keys.devices) {
    Result<DeviceBlock> device = read_device(text);
    if (!device) return device.error();
    config.devices.push_back(*std::move(device));
  }

  if (Status read = read_size("shm_size", keys.shm_size, config.shm_size); !read) return read;
  if (Status read = read_size("memory_reservation", keys.memory_reservation, config.memory_reservation);
      !read) {
    return read;
  }
  if (keys.memory_swap != "-1") return read_size("memory_swap", keys.memory_swap, config.memory_swap);
  config.memory_swap = -1;
  return {};
}

}  // namespace

Result<TaskConfig> read_task_config(Flavor flavor, const RawJson& json) {
  TaskConfig config;
  Status status;
  if (flavor == Flavor::docker) {
    status = read_keys<DockerKeys>(flavor, json, config, config);
  } else {
    PodmanKeys keys;
    status = read_keys(flavor, json, config, keys);
    if (status) status = translate(std::move(keys), config);
  }
  if (!status) return status.error();
  return config;
}

}  // namespace berth::docker
