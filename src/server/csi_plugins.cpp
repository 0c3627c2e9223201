#include "server/csi_plugins.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <utility>

#include "model/plugin_roles.hpp"
#include "server/bookkeeping.hpp"

namespace berth::server {
namespace {

// By plugin ID: whether a job that names it has changed, and not just a node.
using Touched = std::map<std::string, bool>;

void note_instances(Touched& touched, const store::Change<Node>& change, Map<CsiInfo> Node::* role) {
  if (change.before && change.after && (*change.before).*role == (*change.after).*role) return;
  for (const Ref<Node>& node : {change.before, change.after}) {
    if (!node) continue;
    for (const std::string& id : std::views::keys((*node).*role)) {
      touched.try_emplace(id, false);
    }
  }
}

std::map<std::string, PluginRoles> declared_by(const Ref<Job>& job) {
  return job && is_live(*job) ? plugins_in(*job) : std::map<std::string, PluginRoles>();
}

Touched touched_plugins(const store::ChangeSet& changes) {
  Touched touched;
  for (const store::Change<Node>& change : changes.of<Node>()) {
    note_instances(touched, change, &Node::csi_controller_plugins);
    note_instances(touched, change, &Node::csi_node_plugins);
  }
  for (const auto& [key, before, after] : changes.of<Job>()) {
    auto declared = declared_by(before);
    auto now_declared = declared_by(after);
    if (declared == now_declared) continue;
    declared.merge(now_declared);
    for (const std::string& id : std::views::keys(declared)) {
      touched[id] = true;
    }
  }
  return touched;
}

// Nothing if no live job names the plugin.
std::optional<PluginRoles> declared_roles(const store::State& state, const std::string& plugin_id) {
  std::optional<PluginRoles> found;
  for (const Ref<Job>& job : state.jobs_of_plugin(plugin_id)) {
    const auto declared = declared_by(job);
    if (const auto roles = declared.find(plugin_id); roles != declared.end()) {
      found = found.value_or(PluginRoles()) | roles->second;
    }
  }
  return found;
}

// Null if there is none.
const CsiInfo* first_healthy(const store::Grouping<Node>& nodes, Map<CsiInfo> Node::* role,
                             const std::string& plugin_id) {
  for (const Ref<Node>& node : nodes.of(plugin_id)) {
    const CsiInfo& info = ((*node).*role).at(plugin_id);
    if (info.healthy && node->status == NodeStatus::ready) return &info;
  }
  return nullptr;
}

void learn_from_instances(const store::State& state, CsiPlugin& plugin) {
  const CsiInfo* controller =
      first_healthy(state.nodes_by_controller(), &Node::csi_controller_plugins, plugin.id);
  const CsiInfo* speaker =
      controller != nullptr ? controller
                            : first_healthy(state.nodes_by_node_plugin(), &Node::csi_node_plugins, plugin.id);
  if (speaker == nullptr) return;
  plugin.provider = speaker->provider;
  plugin.version = speaker->provider_version;
  if (controller == nullptr && plugin.controller) return;
  plugin.requires_topologies = speaker->requires_topologies;
  plugin.expansion = speaker->expansion;
  if (controller == nullptr) return;
  plugin.controller = controller->controller_info;
  // A monolith may turn out to have no controller service.
  plugin.controller_required =
      controller->requires_controller_plugin || plugin.controller != CsiControllerInfo();
}

void settle_plugin(Edit& edit, const std::string& id, bool jobs_changed) {
  const store::State& state = edit.state();
  const Ref<CsiPlugin> stored = state.find<CsiPlugin>(id);
  const bool is_in_use = is_plugin_in_use(state, id);
  if (!stored && !is_in_use) return;
  CsiPlugin plugin = stored ? *stored : CsiPlugin{.id = id};
  learn_from_instances(state, plugin);
  if (!plugin.controller && (jobs_changed || !stored)) {
    plugin.controller_required = declared_roles(state, id).value_or(PluginRoles()).controller;
  }
  // The time until it is collected runs from when its last job or node went.
  if (!stored || plugin != *stored || !is_in_use) edit.put(std::move(plugin));
}

template <class T>
bool any_names(const store::State& state, const std::string& plugin_id) {
  return std::ranges::any_of(state.table<T>().rows(),
                             [&](const auto& row) { return row.second->plugin_id == plugin_id; });
}

}  // namespace

void settle_plugins(Edit& edit) {
  for (const auto& [id, jobs_changed] : touched_plugins(edit.changes())) {
    settle_plugin(edit, id, jobs_changed);
  }
}

bool is_live(const Job& job) {
  return !is_stopped(job) && !is_template(job) && !(runs_to_completion(job) && job.status == job_dead);
}

bool is_plugin_in_use(const store::State& state, const std::string& plugin_id) {
  return !state.nodes_by_node_plugin().of(plugin_id).empty() ||
         !state.nodes_by_controller().of(plugin_id).empty() || declared_roles(state, plugin_id) ||
         any_names<CsiVolume>(state, plugin_id) || any_names<CsiAttachment>(state, plugin_id);
}

}  // namespace berth::server
