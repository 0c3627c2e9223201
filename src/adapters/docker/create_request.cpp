#include "docker/create_request.hpp"

#include "base/json.hpp"

namespace berth::docker {

BOOST_DESCRIBE_STRUCT(PortBinding, (), (host_ip, host_port))
BERTH_FIELD(PortBinding, host_ip, .wire = "HostIp")
BOOST_DESCRIBE_STRUCT(BindOptions, (), (propagation))
BOOST_DESCRIBE_STRUCT(VolumeDriver, (), (name, options))
BOOST_DESCRIBE_STRUCT(VolumeOptions, (), (no_copy, labels, driver_config))
BOOST_DESCRIBE_STRUCT(TmpfsOptions, (), (size_bytes, mode))
BOOST_DESCRIBE_STRUCT(EngineMount, (),
                      (type, source, target, read_only, bind_options, volume_options, tmpfs_options))
BOOST_DESCRIBE_STRUCT(Device, (), (path_on_host, path_in_container, cgroup_permissions))
BOOST_DESCRIBE_STRUCT(Ulimit, (), (name, soft, hard))
BOOST_DESCRIBE_STRUCT(LogConfig, (), (type, config))

BOOST_DESCRIBE_STRUCT(HostConfig, (),
                      (binds, mounts, tmpfs, volume_driver, devices, storage_opt, readonly_rootfs, shm_size,
                       memory, memory_reservation, memory_swap, memory_swappiness, cpu_shares, cpu_period,
                       cpu_quota, cpuset_cpus, pids_limit, oom_score_adj, ulimits, cgroup_parent,
                       network_mode, port_bindings, dns, dns_search, dns_options, extra_hosts, privileged,
                       cap_add, cap_drop, security_opt, group_add, sysctls, ipc_mode, pid_mode, uts_mode,
                       userns_mode, cgroupns_mode, runtime, init, log_config))
BERTH_FIELD(HostConfig, cpu_shares, .wire = "CpuShares")
BERTH_FIELD(HostConfig, cpu_period, .wire = "CpuPeriod")
BERTH_FIELD(HostConfig, cpu_quota, .wire = "CpuQuota")
BERTH_FIELD(HostConfig, dns, .wire = "Dns")
BERTH_FIELD(HostConfig, dns_search, .wire = "DnsSearch")
BERTH_FIELD(HostConfig, dns_options, .wire = "DnsOptions")
BERTH_FIELD(HostConfig, uts_mode, .wire = "UTSMode")

BOOST_DESCRIBE_STRUCT(Healthcheck, (), (test))
BOOST_DESCRIBE_STRUCT(FixedAddresses, (), (ipv4_address, ipv6_address))
BERTH_FIELD(FixedAddresses, ipv4_address, .wire = "IPv4Address")
BERTH_FIELD(FixedAddresses, ipv6_address, .wire = "IPv6Address")
BOOST_DESCRIBE_STRUCT(EndpointConfig, (), (aliases, ipam_config, mac_address))
BERTH_FIELD(EndpointConfig, ipam_config, .wire = "IPAMConfig")
BOOST_DESCRIBE_STRUCT(NetworkingConfig, (), (endpoints_config))
BOOST_DESCRIBE_STRUCT(CreateRequest, (),
                      (image, entrypoint, cmd, env, user, working_dir, hostname, mac_address, tty, open_stdin,
                       labels, exposed_ports, healthcheck, host_config, networking_config))

std::string request_body(const CreateRequest& request) {
  return to_json(request, JsonStyle::stored);
}

}  // namespace berth::docker
