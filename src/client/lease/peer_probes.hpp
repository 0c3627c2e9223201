#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/dependencies.hpp"
#include "model/lease.hpp"

namespace berth::client {

// Finds out, again and again, which of the clients that could vouch for this one it reaches.
class PeerProbes {
 public:
  PeerProbes(const Dependencies& dependencies, std::function<void()> changed)
      : dependencies_(dependencies), changed_(std::move(changed)) {}

  // In place of those before.
  void follow(const std::vector<Peer>& peers);

  // The IDs of those with that verdict. One that has not been tried enough has none.
  std::vector<std::string> found(bool is_reachable) const;

 private:
  struct Probe {
    Peer peer;
    std::optional<bool> is_reachable;
    int failures = 0;
    Subscription next;
  };

  void send(Probe& probe);
  void conclude(Probe& probe, const Result<Response>& answer);

  const Dependencies& dependencies_;
  std::function<void()> changed_;
  std::map<std::string, Probe> probes_;  // By node.
};

}  // namespace berth::client
