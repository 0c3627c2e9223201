#pragma once

#include <string>

#include "base/result.hpp"
#include "drivers/own_network.hpp"
#include "model/allocated_resources.hpp"

// Where a service or a check is reached, under each address_mode. Pure.
namespace berth::client {

// The networks that a task or a group is in.
struct Whereabouts {
  std::string node_address;
  List<PortMapping> ports;  // The task's own before the group's.
  AllocNetworkStatus allocation;
  drivers::OwnNetwork task;
};

struct Endpoint {
  std::string address;  // Empty for a port of the node that no network block declares, or for no port.
  int port = 0;
  bool operator==(const Endpoint&) const = default;
};

// `port` is a label, a number or empty. A `custom_address` overrides the mode.
Result<Endpoint> find_endpoint(const Whereabouts& where, const std::string& mode, const std::string& port,
                               const std::string& custom_address);

}  // namespace berth::client
