#pragma once

#include <optional>
#include <string>

#include "base/result.hpp"

namespace berth::client {

// What lets a node come back as itself, and so release the volumes that it holds.
struct NodeCredentials {
  std::string node_id;
  std::string secret_id;
  std::string cluster_id;  // Empty until a server has accepted the node.
  bool operator==(const NodeCredentials&) const = default;
};

// A second home for them, which outlasts damage to the contents of files. Both methods block.
class IdentityBackup {
 public:
  virtual ~IdentityBackup() = default;

  // Nothing unless it has both an ID and a secret.
  virtual std::optional<NodeCredentials> load() const = 0;

  // Durable when it returns. What is already there is not written again.
  virtual Status save(const NodeCredentials& credentials) = 0;
};

}  // namespace berth::client
