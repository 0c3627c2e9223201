#pragma once

#include <string_view>

#include "client/dependencies.hpp"
#include "client/settings.hpp"
#include "model/node.hpp"
#include "model/task.hpp"

namespace berth::client {

class LeaseKeeper;
class Mounts;
class PluginHost;
class SharedWatches;

// What every part of a client shares. It all belongs to the Client.
struct Surroundings {
  const Settings& settings;
  const Node& node;
  const Dependencies& dependencies;
  const Handler& server;  // Answers API requests, or fails with 503 while there is none.
  PluginHost& plugins;
  Mounts& mounts;
  SharedWatches& watches;
  LeaseKeeper& lease;

  Executor& executor() const { return dependencies.executor; }

  // Null if this node has none of that name.
  drivers::Driver* driver(std::string_view name) const {
    for (drivers::Driver* candidate : dependencies.drivers) {
      if (candidate->name() == name) return candidate;
    }
    return nullptr;
  }

  // Whether its run has to be asked where it is reached.
  bool may_have_own_network(const Task& task) const {
    const drivers::Driver* const found = driver(task.driver);
    return found != nullptr && found->file_view() == drivers::FileView::image;
  }
};

}  // namespace berth::client
