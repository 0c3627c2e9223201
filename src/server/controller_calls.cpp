#include "server/controller_calls.hpp"

#include <ranges>
#include <utility>
#include <vector>

#include "server/remote_controller.hpp"

namespace berth::server {
namespace {

bool is_serving(const Node& node, const CsiInfo& info) {
  return node.status == NodeStatus::ready && info.healthy && info.controller_info;
}

Error no_controller(const std::string& plugin_id, std::string_view why) {
  return make_error(ErrorKind::unavailable, "plugin {} has no healthy controller: {}", quote(plugin_id), why);
}

std::string hindrance(const Node& node, const CsiInfo& info) {
  if (node.status != NodeStatus::ready) return fmt::format("node {} is down", quote(node.name));
  if (is_serving(node, info)) return fmt::format("node {} is not connected", quote(node.name));
  return fmt::format("the one on node {} is {}", quote(node.name), to_string(info.state));
}

}  // namespace

Result<Controller> ControllerCalls::choose(const std::string& plugin_id,
                                           const std::string& unanswered_by) const {
  const auto& nodes = context_.state().nodes_by_controller().of(plugin_id);
  if (nodes.empty()) return no_controller(plugin_id, "none is running");
  const Node* chosen = nullptr;
  for (const Ref<Node>& node : nodes) {
    const CsiInfo& info = node->csi_controller_plugins.at(plugin_id);
    if (!is_serving(*node, info)) continue;
    const bool is_connected = links_.is_connected(node->id);
    if (!unanswered_by.empty() && info.instance == unanswered_by) {
      if (is_connected) return on_node(plugin_id, node->id);
      return make_error(ErrorKind::unavailable,
                        "the controller of plugin {} on node {} may still be working on the last call, and "
                        "that node is not connected",
                        quote(plugin_id), quote(node->name));
    }
    if (chosen == nullptr && is_connected) chosen = node.get();
  }
  return on_node(plugin_id, chosen != nullptr ? chosen->id : (*nodes.begin())->id);
}

Result<Controller> ControllerCalls::on_node(const std::string& plugin_id, const std::string& node_id) const {
  const Ref<Node> node = context_.state().find<Node>(node_id);
  if (!node) return no_controller(plugin_id, fmt::format("node {} is gone", short_id(node_id)));
  const auto listed = node->csi_controller_plugins.find(plugin_id);
  if (listed == node->csi_controller_plugins.end()) {
    return no_controller(plugin_id, fmt::format("none is running on node {}", quote(node->name)));
  }
  const CsiInfo& info = listed->second;
  if (!is_serving(*node, info) || !links_.is_connected(node_id)) {
    return no_controller(plugin_id, hindrance(*node, info));
  }
  return Controller{info.instance, node_id, info,
                    reach_controller(context_, links_, lifetime_, *node, info.instance)};
}

Subscription ControllerCalls::watch(std::function<void(const std::string&)> changed) {
  watchers_[++last_watcher_] = std::move(changed);
  return Subscription(lifetime_.guard([this, id = last_watcher_] { watchers_.erase(id); }));
}

void ControllerCalls::observe(const store::ChangeSet& changes) {
  for (const auto& [id, before, after] : changes.of<Node>()) {
    if (before && after && before->status == after->status &&
        before->csi_controller_plugins == after->csi_controller_plugins) {
      continue;
    }
    for (const Ref<Node>& node : {before, after}) {
      if (node) announce_controllers_of(*node);
    }
  }
}

void ControllerCalls::note_connection(const std::string& node_id) {
  if (const Ref<Node> node = context_.state().find<Node>(node_id)) announce_controllers_of(*node);
}

void ControllerCalls::announce_controllers_of(const Node& node) {
  for (const std::string& plugin_id : std::views::keys(node.csi_controller_plugins)) {
    if (!unannounced_.insert(plugin_id).second) continue;
    context_.executor.post(lifetime_.guard([this, plugin_id] { announce(plugin_id); }));
  }
}

void ControllerCalls::announce(const std::string& plugin_id) {
  unannounced_.erase(plugin_id);
  // A watcher may end its own watch, or another's.
  for (const auto& [id, changed] : std::map(watchers_)) {
    if (watchers_.contains(id)) changed(plugin_id);
  }
}

}  // namespace berth::server
