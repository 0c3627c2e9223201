#pragma once

#include <functional>
#include <string>
#include <vector>

#include "peers/card.hpp"

namespace berth::peers {

// A keyed digest, under the key that every server has. Without a key it is empty.
using Signer = std::function<std::string(const std::string& text)>;

struct Settings {
  Card card;  // As far as the configuration tells it, and whether there is a database.
  Signer sign = [](const std::string&) { return std::string(); };
  std::vector<std::string> seeds;  // Serf ports, as host:port.
  Duration seed_interval = 1s;
  bool removes_dead_servers = true;
  int least_servers = 0;  // None is removed for its silence while fewer are alive.
  std::string prefix = "/berth/";
};

}  // namespace berth::peers
