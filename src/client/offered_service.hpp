#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/service.hpp"

// A service as an allocation offers it now, for either provider. Every ${...} is resolved.
namespace berth::client {

struct OfferedCheck {
  std::string id;  // Unique in the cluster. A check that asks something else has another.
  ServiceCheck spec;
  // Where to connect. Not set for a script.
  std::string address;
  int port = 0;
  bool operator==(const OfferedCheck&) const = default;
};

struct OfferedService {
  std::string
      id;  // Unique in the cluster, and in Nomad's form: _nomad-task-ALLOCATION-OWNER-NAME-PORT_LABEL.
  std::string name;
  std::string task;  // Empty for a group's service.
  StringList tags;   // A canary's own until it is promoted, like `meta`.
  StringMap meta;
  std::string address;  // Empty if it has neither a port nor an address of its own.
  int port = 0;
  std::vector<OfferedCheck> checks;

  // Only Consul has a use for these.
  StringMap tagged_addresses;
  bool enable_tag_override = false;
  std::optional<ServiceWeights> weights;
  std::string kind;

  bool operator==(const OfferedService&) const = default;
};

}  // namespace berth::client
