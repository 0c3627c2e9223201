#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "model/connect_gateway.hpp"
#include "model/credentials.hpp"
#include "model/resources.hpp"
#include "model/task_files.hpp"
#include "model/volume_request.hpp"

namespace berth {

struct UpstreamMeshGateway {
  std::string mode;
  bool operator==(const UpstreamMeshGateway&) const = default;
};
BOOST_DESCRIBE_STRUCT(UpstreamMeshGateway, (), (mode))

struct Upstream {
  std::string destination_name;
  std::string destination_namespace;
  std::string destination_peer;
  std::string destination_partition;
  std::string destination_type;
  int local_bind_port = 0;
  std::string datacenter;
  std::string local_bind_address;
  std::string local_bind_socket_path;
  std::string local_bind_socket_mode;
  std::optional<UpstreamMeshGateway> mesh_gateway;
  RawJson config;
  bool operator==(const Upstream&) const = default;
};
BOOST_DESCRIBE_STRUCT(Upstream, (),
                      (destination_name, destination_namespace, destination_peer, destination_partition,
                       destination_type, local_bind_port, datacenter, local_bind_address,
                       local_bind_socket_path, local_bind_socket_mode, mesh_gateway, config))

struct TransparentProxy {
  std::string uid;
  uint16_t outbound_port = 0;
  StringList exclude_inbound_ports;
  List<uint16_t> exclude_outbound_ports;
  StringList exclude_outbound_cidrs;
  StringList exclude_uids;
  bool no_dns = false;
  bool operator==(const TransparentProxy&) const = default;
};
BOOST_DESCRIBE_STRUCT(TransparentProxy, (),
                      (uid, outbound_port, exclude_inbound_ports, exclude_outbound_ports,
                       exclude_outbound_cidrs, exclude_uids, no_dns))
BERTH_FIELD(TransparentProxy, uid, .wire = "UID")
BERTH_FIELD(TransparentProxy, exclude_outbound_cidrs, .wire = "ExcludeOutboundCIDRs")
BERTH_FIELD(TransparentProxy, exclude_uids, .wire = "ExcludeUIDs")

struct ExposePath {
  std::string path;
  std::string protocol;
  int local_path_port = 0;
  std::string listener_port;
  bool operator==(const ExposePath&) const = default;
};
BOOST_DESCRIBE_STRUCT(ExposePath, (), (path, protocol, local_path_port, listener_port))

struct ExposeConfig {
  List<ExposePath> paths;
  List<ExposePath> path;  // The older JSON name of `paths`.
  bool operator==(const ExposeConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(ExposeConfig, (), (paths, path))

struct SidecarProxy {
  std::string local_service_address;
  int local_service_port = 0;
  std::optional<ExposeConfig> expose;
  std::optional<ExposeConfig> expose_config;  // The older JSON name of `expose`.
  List<Upstream> upstreams;
  std::optional<TransparentProxy> transparent_proxy;
  RawJson config;
  bool operator==(const SidecarProxy&) const = default;
};
BOOST_DESCRIBE_STRUCT(SidecarProxy, (),
                      (local_service_address, local_service_port, expose, expose_config, upstreams,
                       transparent_proxy, config))

struct SidecarService {
  StringList tags;
  std::string port;
  std::optional<SidecarProxy> proxy;
  bool disable_default_tcp_check = false;
  StringMap meta;
  bool operator==(const SidecarService&) const = default;
};
BOOST_DESCRIBE_STRUCT(SidecarService, (), (tags, port, proxy, disable_default_tcp_check, meta))
BERTH_FIELD(SidecarService, disable_default_tcp_check, .wire = "DisableDefaultTCPCheck")

struct SidecarTask {
  std::string name;
  std::string driver;
  std::string user;
  RawJson config;
  StringMap env;
  std::optional<Resources> resources;
  StringMap meta;
  std::optional<Duration> kill_timeout;
  std::optional<LogConfig> log_config;
  std::optional<Duration> shutdown_delay;
  std::string kill_signal;
  List<VolumeMount> volume_mounts;
  List<WorkloadIdentity> identities;
  bool operator==(const SidecarTask&) const = default;
};
BOOST_DESCRIBE_STRUCT(SidecarTask, (),
                      (name, driver, user, config, env, resources, meta, kill_timeout, log_config,
                       shutdown_delay, kill_signal, volume_mounts, identities))

// A service's place in Consul's service mesh.
struct Connect {
  bool native = false;
  std::optional<ConnectGateway> gateway;
  std::optional<SidecarService> sidecar_service;
  std::optional<SidecarTask> sidecar_task;
  bool operator==(const Connect&) const = default;
};
BOOST_DESCRIBE_STRUCT(Connect, (), (native, gateway, sidecar_service, sidecar_task))
BERTH_DECLARE_JSON(Connect);

}  // namespace berth
