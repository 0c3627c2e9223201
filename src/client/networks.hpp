#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/releasable.hpp"
#include "model/allocated_resources.hpp"

namespace berth::client {

// A group's `network` block, with every ${...} resolved.
struct NetworkRequest {
  std::string alloc_id;
  std::string mode;         // "host", "none", "bridge" or "cni/NAME".
  List<PortMapping> ports;  // An empty `host_ip` stands for every address of the node.
  StringMap plugin_args;
  std::string hostname;
  std::optional<DnsConfig> dns;
};

struct JoinedNetwork {
  std::string namespace_path;  // Empty in host mode, like `hosts_file`.
  std::string hosts_file;
  std::string resolv_conf;
  DnsConfig dns;  // What `resolv_conf` says.
  AllocNetworkStatus status;
};

// The allocations' own networks. Releasing one leaves no namespace, interface, address or rule.
class Networks : public Releasable {
 public:
  // Sets the network up, unless it is in place. What a crash or a reboot left of it is removed first.
  // Calls for one allocation, release() among them, take effect in order. `done` runs later.
  virtual void join(NetworkRequest request, std::function<void(Result<JoinedNetwork>)> done) = 0;
};

}  // namespace berth::client
