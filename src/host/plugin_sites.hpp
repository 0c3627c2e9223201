#pragma once

#include <functional>
#include <memory>
#include <string>

#include "client/plugin_sites.hpp"
#include "runtime/executor.hpp"

namespace berth::host {

using ConnectToPlugin = std::function<std::unique_ptr<csi::Plugin>(std::string socket_path)>;

// `root` is an absolute path without links, that only the agent can enter. It comes to hold:
//   node/ID, controller/ID   where each plugin is to mount volumes; vendors' guides name these paths
//   run/NAME/, run/NAME.json   the socket of a run, and what was last known of it
std::unique_ptr<client::PluginSites> make_plugin_sites(std::string root, Executor& executor,
                                                       ConnectToPlugin connect);

inline std::string node_plugins_dir(const std::string& root) {
  return root + "/node";
}

}  // namespace berth::host
