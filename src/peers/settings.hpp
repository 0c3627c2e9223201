#pragma once

#include <string>
#include <vector>

#include "peers/card.hpp"

namespace berth::peers {

struct Settings {
  Card card;                       // As far as the configuration tells it, and whether there is a database.
  std::string password;            // The same on every server.
  std::vector<std::string> seeds;  // Serf ports, as host:port.
  Duration seed_interval = 1s;
  bool removes_dead_servers = true;
  int least_servers = 0;  // None is removed for its silence while fewer are alive.
  std::string prefix = "/berth/";
};

}  // namespace berth::peers
