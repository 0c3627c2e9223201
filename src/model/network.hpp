#pragma once

#include <optional>
#include <string>

#include "base/fields.hpp"
#include "base/json.hpp"
#include "base/values.hpp"

namespace berth {

struct Port {
  std::string label;
  int value = 0;  // On the host. Zero asks for a dynamic port.
  int to = 0;     // Inside the task. -1 means the same as on the host.
  std::string host_network;
  bool ignore_collision = false;
  bool operator==(const Port&) const = default;
};
BOOST_DESCRIBE_STRUCT(Port, (), (label, value, to, host_network, ignore_collision))

struct DnsConfig {
  StringList servers;
  StringList searches;
  StringList options;
  bool operator==(const DnsConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(DnsConfig, (), (servers, searches, options))

struct CniConfig {
  StringMap args;
  bool operator==(const CniConfig&) const = default;
};
BOOST_DESCRIBE_STRUCT(CniConfig, (), (args))

struct NetworkResource {
  std::string mode;  // Empty means "host".
  std::string device;
  std::string cidr;
  std::string ip;
  std::optional<DnsConfig> dns;
  List<Port> reserved_ports;
  List<Port> dynamic_ports;
  std::string hostname;
  std::optional<int> mbits;
  std::optional<CniConfig> cni;
  bool operator==(const NetworkResource&) const = default;
};
BOOST_DESCRIBE_STRUCT(NetworkResource, (),
                      (mode, device, cidr, ip, dns, reserved_ports, dynamic_ports, hostname, mbits, cni))
BERTH_FIELD(NetworkResource, mbits, .wire = "MBits")
BERTH_DECLARE_JSON(NetworkResource);

// An allocation's own network, as its node has set it up.
struct AllocNetworkStatus {
  std::string interface_name;
  std::string address;
  std::string address_ipv6;
  std::optional<DnsConfig> dns;
  bool operator==(const AllocNetworkStatus&) const = default;
};
BOOST_DESCRIBE_STRUCT(AllocNetworkStatus, (), (interface_name, address, address_ipv6, dns))
BERTH_FIELD(AllocNetworkStatus, address_ipv6, .wire = "AddressIPv6")

}  // namespace berth
