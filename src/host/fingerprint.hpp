#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "host/machine.hpp"
#include "model/node.hpp"

namespace berth::host {

// An operator's choice among fingerprints, or among drivers.
struct NameFilter {
  std::vector<std::string> allowed;  // Empty for all.
  std::vector<std::string> denied;

  bool permits(std::string_view name) const;
};

// Zero or empty means "as detected".
struct FingerprintOptions {
  NameFilter filter;
  int64_t total_compute = 0;
  int64_t reserved_compute = 0;
  std::string reservable_cores;  // As in "0-3,8".
  std::string reserved_cores;
  int64_t memory_mb = 0;
  int64_t disk_mb = 0;

  std::string interface;
  std::string preferred_family;  // "ipv4" or "ipv6".
  bool allow_link_local = true;
  int mbits = 0;
};

// Adds the machine's attributes and resources to `node`, which already has its `http_addr` and
// `host_networks`. Fails if the options ask for what the machine does not have.
Status fingerprint(const Machine& machine, const FingerprintOptions& options, Node& node);

// The part of that which fills `node_resources.networks`.
Status fingerprint_network(const Machine& machine, const FingerprintOptions& options, Node& node);

}  // namespace berth::host
