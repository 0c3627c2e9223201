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

}  // namespace berth::agent
