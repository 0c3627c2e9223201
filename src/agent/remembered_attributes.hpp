#pragma once

#include <string>

#include "client/client.hpp"

namespace berth::agent {

// Node attributes that take a moment to find. Until they are, the node keeps those of the agent's last run:
// were they missing even briefly, a system job that is constrained on one would be stopped.
class RememberedAttributes {
 public:
  // Adds what the file at `path` holds to `node`.
  void recall(std::string path, Node& node);

  void replace(client::Client& client, const StringMap& found);

  const StringMap& known() const { return attributes_; }

 private:
  std::string path_;
  StringMap attributes_;
};

}  // namespace berth::agent
