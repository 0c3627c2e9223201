#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/json.hpp"
#include "model/csi_plugin.hpp"
#include "model/drain.hpp"
#include "model/volume_grant.hpp"

namespace berth {

enum class NodeStatus { initializing, ready, down, disconnected };
BOOST_DESCRIBE_ENUM(NodeStatus, initializing, ready, down, disconnected)

enum class Eligibility { eligible, ineligible };
BOOST_DESCRIBE_ENUM(Eligibility, eligible, ineligible)

struct NodeCpu {
  int64_t cpu_shares = 0;  // MHz over all cores.
  int total_cpu_cores = 0;
  List<int> reservable_cpu_cores;
  bool operator==(const NodeCpu&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeCpu, (), (cpu_shares, total_cpu_cores, reservable_cpu_cores))
BERTH_FIELD(NodeCpu, cpu_shares, .wire = "CpuShares")
BERTH_FIELD(NodeCpu, total_cpu_cores, .wire = "TotalCpuCores")
BERTH_FIELD(NodeCpu, reservable_cpu_cores, .wire = "ReservableCpuCores")

struct NodeMemory {
  int64_t memory_mb = 0;
  bool operator==(const NodeMemory&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeMemory, (), (memory_mb))

struct NodeDisk {
  int64_t disk_mb = 0;
  bool operator==(const NodeDisk&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeDisk, (), (disk_mb))

// One address on which ports can be given out or, without an `ip`, a network mode that the node offers.
struct NodeNetwork {
  std::string mode = "host";
  std::string device;
  std::string cidr;
  std::string ip;
  int m_bits = 0;
  std::string host_network = "default";  // The name that a port's `host_network` asks for.
  std::string reserved_ports;            // As in "22,8000-8100"; for this address alone.
  bool operator==(const NodeNetwork&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeNetwork, (), (mode, device, cidr, ip, m_bits, host_network, reserved_ports))
BERTH_FIELD(NodeNetwork, reserved_ports, .wire = "ReservedHostPorts")  // Nomad's ReservedPorts is a list.

struct NodeResources {
  NodeCpu cpu;
  NodeMemory memory;
  NodeDisk disk;
  List<NodeNetwork> networks;
  int min_dynamic_port = 20000;
  int max_dynamic_port = 32000;
  bool operator==(const NodeResources&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeResources, (), (cpu, memory, disk, networks, min_dynamic_port, max_dynamic_port))
BERTH_FIELD(NodeResources, cpu, .wire = "Cpu")

struct ReservedCpu {
  int64_t cpu_shares = 0;
  List<int> reserved_cpu_cores;
  bool operator==(const ReservedCpu&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReservedCpu, (), (cpu_shares, reserved_cpu_cores))
BERTH_FIELD(ReservedCpu, cpu_shares, .wire = "CpuShares")
BERTH_FIELD(ReservedCpu, reserved_cpu_cores, .wire = "ReservedCpuCores")

struct ReservedNetworks {
  std::string reserved_host_ports;  // As in "22,8000-8100"; for every address.
  bool operator==(const ReservedNetworks&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReservedNetworks, (), (reserved_host_ports))

// What the operator keeps back from jobs.
struct ReservedResources {
  ReservedCpu cpu;
  NodeMemory memory;
  NodeDisk disk;
  ReservedNetworks networks;
  bool operator==(const ReservedResources&) const = default;
};
BOOST_DESCRIBE_STRUCT(ReservedResources, (), (cpu, memory, disk, networks))
BERTH_FIELD(ReservedResources, cpu, .wire = "Cpu")

struct DriverInfo {
  StringMap attributes;
  bool detected = false;
  bool healthy = false;
  std::string health_description;
  Timestamp update_time;
  bool operator==(const DriverInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(DriverInfo, (), (attributes, detected, healthy, health_description, update_time))

struct HostNetworkInfo {
  std::string name;
  std::string cidr;
  std::string interface;
  std::string reserved_ports;
  bool operator==(const HostNetworkInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(HostNetworkInfo, (), (name, cidr, interface, reserved_ports))

// A directory of the node that jobs may mount.
struct HostVolumeInfo {
  std::string name;
  std::string path;
  bool read_only = false;
  std::string id;  // Empty for one that the agent's configuration declares.
  // The server adds each dynamic volume that is ready, with these two.
  std::string namespace_;
  List<VolumeCapability> capabilities;
  bool operator==(const HostVolumeInfo&) const = default;
};
BOOST_DESCRIBE_STRUCT(HostVolumeInfo, (), (name, path, read_only, id, namespace_, capabilities))
BERTH_FIELD(HostVolumeInfo, namespace_, .internal = true)
BERTH_FIELD(HostVolumeInfo, capabilities, .internal = true)

struct NodeEvent {
  std::string message;
  std::string subsystem;
  StringMap details;
  Timestamp timestamp;
  uint64_t create_index = 0;
  bool operator==(const NodeEvent&) const = default;
};
BOOST_DESCRIBE_STRUCT(NodeEvent, (), (message, subsystem, details, timestamp, create_index))

struct Node {
  // The client says these.
  std::string id;
  std::string secret_id;  // Proves that a client is the one that first registered this ID.
  std::string name;
  std::string datacenter;
  std::string node_class;
  std::string node_pool;
  std::string http_addr;
  bool tls_enabled = false;
  StringMap attributes;
  StringMap meta;
  StringMap links;
  NodeResources node_resources;
  ReservedResources reserved_resources;
  Map<DriverInfo> drivers;
  Map<HostNetworkInfo> host_networks;
  Map<HostVolumeInfo> host_volumes;
  StringMap broken_volumes;             // Why each dynamic volume, by ID, could not be restored.
  Map<CsiInfo> csi_controller_plugins;  // These two go by the plugin's ID.
  Map<CsiInfo> csi_node_plugins;
  bool gc_volumes_on_node_gc = false;
  int node_max_allocs = 0;  // 0 for no limit.

  // The server keeps these.
  NodeStatus status = NodeStatus::initializing;
  std::string status_description;
  int64_t status_updated_at = 0;  // Unix seconds.
  Eligibility scheduling_eligibility = Eligibility::eligible;
  bool drain = false;
  std::optional<DrainStrategy> drain_strategy;
  std::optional<DrainMetadata> last_drain;
  List<NodeEvent> events;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;

  bool operator==(const Node&) const = default;
};
BOOST_DESCRIBE_STRUCT(Node, (),
                      (id, secret_id, name, datacenter, node_class, node_pool, http_addr, tls_enabled,
                       attributes, meta, links, node_resources, reserved_resources, drivers, host_networks,
                       host_volumes, broken_volumes, csi_controller_plugins, csi_node_plugins,
                       gc_volumes_on_node_gc, node_max_allocs, status, status_description, status_updated_at,
                       scheduling_eligibility, drain, drain_strategy, last_drain, events, create_index,
                       modify_index))
BERTH_FIELD(Node, secret_id, .internal = true)
BERTH_FIELD(Node, broken_volumes, .internal = true)
BERTH_FIELD(Node, csi_controller_plugins, .wire = "CSIControllerPlugins")
BERTH_FIELD(Node, csi_node_plugins, .wire = "CSINodePlugins")
BERTH_FIELD(Node, gc_volumes_on_node_gc, .wire = "GCVolumesOnNodeGC")
BERTH_DECLARE_JSON(Node);

inline bool accepts_work(const Node& node) {
  return node.status == NodeStatus::ready && node.scheduling_eligibility == Eligibility::eligible;
}

// A row of GET /v1/nodes.
struct NodeStub {
  std::string address;
  std::string id;
  StringMap attributes;
  std::string datacenter;
  std::string name;
  std::string node_class;
  std::string node_pool;
  std::string version;
  bool drain = false;
  Eligibility scheduling_eligibility = Eligibility::eligible;
  NodeStatus status = NodeStatus::initializing;
  std::string status_description;
  Map<DriverInfo> drivers;
  Map<HostVolumeInfo> host_volumes;
  std::optional<NodeResources> node_resources;
  std::optional<ReservedResources> reserved_resources;
  std::optional<DrainMetadata> last_drain;
  uint64_t create_index = 0;
  uint64_t modify_index = 0;
};
BOOST_DESCRIBE_STRUCT(NodeStub, (),
                      (address, id, attributes, datacenter, name, node_class, node_pool, version, drain,
                       scheduling_eligibility, status, status_description, drivers, host_volumes,
                       node_resources, reserved_resources, last_drain, create_index, modify_index))
BERTH_FIELD(NodeStub, attributes, .omit_empty = true)
BERTH_FIELD(NodeStub, node_resources, .omit_empty = true)
BERTH_FIELD(NodeStub, reserved_resources, .omit_empty = true)
BERTH_DECLARE_JSON(NodeStub);

}  // namespace berth
