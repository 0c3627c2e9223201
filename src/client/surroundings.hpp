#pragma once

#include <string_view>

#include "client/dependencies.hpp"
#include "client/settings.hpp"
#include "model/node.hpp"

namespace berth::client {

class Mounts;
class PluginHost;

// What every part of a client shares. It all belongs to the Client.
struct Surroundings {
  const Settings& settings;
  const Node& node;
  const Dependencies& dependencies;
  const Handler& server;  // Answers API requests, or fails with 503 while there is none.
  PluginHost& plugins;
  Mounts& mounts;

  Executor& executor() const { return dependencies.executor; }

  // Null if this node has none of that name.
  drivers::Driver* driver(std::string_view name) const {
    for (drivers::Driver* candidate : dependencies.drivers) {
      if (candidate->name() == name) return candidate;
    }
    return nullptr;
  }
};

}  // namespace berth::client
