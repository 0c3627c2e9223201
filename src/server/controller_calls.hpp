#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "csi/plugin.hpp"
#include "runtime/exchange.hpp"
#include "runtime/turns.hpp"
#include "server/context.hpp"

namespace berth::server {

// One running instance of a plugin's controller, reached through its node's link.
struct Controller {
  std::string instance;
  std::string node_id;
  CsiInfo info;  // With its controller_info.
  // A call leaves only once the state as it is then is durable, and fails as not sent if it cannot be stored.
  std::shared_ptr<csi::Plugin> calls;
};

// The way from the server to the plugins' controllers.
class ControllerCalls {
 public:
  struct Links {
    std::function<bool(const std::string& node_id)> is_connected;
    std::function<void(const std::string& node_id, Request, std::shared_ptr<Responder>)> forward;
  };

  ControllerCalls(const Context& context, Links links)
      : context_(context), links_(std::move(links)), disk_turns_(context.executor) {}

  // Always the same one while it is healthy, be its node eligible or not. `unanswered_by` is an instance that
  // may still be working on an earlier call: while that lives, no other is chosen. The error says what to
  // wait for.
  Result<Controller> choose(const std::string& plugin_id, const std::string& unanswered_by = "") const;

  // The healthy one on this node, for a plugin whose controllers each know only their own node's disks.
  Result<Controller> on_node(const std::string& plugin_id, const std::string& node_id) const;

  // Hold the turn of store::disk_key() from before a call about a disk until its answer.
  Turns& disk_turns() { return disk_turns_; }

  // `changed` runs later, whenever choose() may have a new answer for the plugin.
  Subscription watch(std::function<void(const std::string& plugin_id)> changed);

  void observe(const store::ChangeSet& changes);
  void note_connection(const std::string& node_id);

 private:
  void announce_controllers_of(const Node& node);
  void announce(const std::string& plugin_id);

  const Context& context_;
  Links links_;
  Turns disk_turns_;
  uint64_t last_watcher_ = 0;
  std::map<uint64_t, std::function<void(const std::string&)>> watchers_;
  std::set<std::string> unannounced_;
  Lifetime lifetime_;
};

}  // namespace berth::server
