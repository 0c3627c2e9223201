#pragma once

#include <memory>
#include <optional>

#include "agent/remembered_attributes.hpp"
#include "agent/surroundings.hpp"
#include "client/client.hpp"
#include "client/networks.hpp"
#include "cni/catalog.hpp"

namespace berth::agent {

// A client's bridge and CNI networks.
class NodeNetworks {
 public:
  // Adds the modes that this machine can offer to `node`, and the networks to `dependencies`.
  Status open(const Surroundings& around, Node& node, client::Dependencies& dependencies);

  // The plugins' versions reach the node a moment later, so that no start waits for them.
  void report_to(client::Client& client, const Surroundings& around);

 private:
  std::unique_ptr<client::Networks> networks_;
  RememberedAttributes versions_;
  std::optional<cni::VersionProbe> probe_;
};

}  // namespace berth::agent
