#pragma once

#include <memory>

#include "agent/surroundings.hpp"
#include "api/router.hpp"
#include "client/client.hpp"
#include "client/plugin_sites.hpp"

namespace berth::agent {

// What a client needs to run CSI plugins.
class CsiPlugins {
 public:
  // Adds their directories and the server's calls for them to `dependencies`.
  Status open(const Surroundings& around, client::Dependencies& dependencies);

  // Before the loop runs.
  void serve(client::Client& client);

 private:
  api::Router router_;
  std::unique_ptr<client::PluginSites> sites_;
};

// Adds the plugin `local` to a client that has started, if it is wanted and the machine can run it.
void add_local_plugin(const Surroundings& around, client::Client& client);

}  // namespace berth::agent
