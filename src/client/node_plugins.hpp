#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "csi/plugin.hpp"
#include "runtime/lifetime.hpp"

namespace berth::client {

// The instance that serves a plugin's node calls here.
struct NodePlugin {
  // Every call is answered, even if the instance ends meanwhile. Calls about one volume go one at a time.
  std::shared_ptr<csi::Plugin> calls;
  std::string instance;
  CsiNodeInfo info;
  std::string volumes_dir;  // Where it sees the directory that Dependencies::csi_volumes_dir has for it.
};

// What mounting needs of the node's plugins.
class NodePlugins {
 public:
  virtual ~NodePlugins() = default;

  // Nothing unless it is ready. `unanswered_by` is an instance that may still be working on an earlier call:
  // while that lives, no other is chosen.
  virtual std::optional<NodePlugin> node_plugin(const std::string& plugin_id,
                                                const std::string& unanswered_by) const = 0;

  // `changed` runs, never inside a call to this, whenever node_plugin() may have a new answer. One watcher.
  virtual Subscription watch(std::function<void(const std::string& plugin_id)> changed) = 0;
};

}  // namespace berth::client
