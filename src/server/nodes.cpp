#include "server/nodes.hpp"

#include <algorithm>
#include <map>

#include "model/disconnect_policy.hpp"
#include "model/number_ranges.hpp"
#include "model/plugin_roles.hpp"
#include "model/plugin_tasks.hpp"
#include "server/drain_rules.hpp"
#include "server/drainer.hpp"
#include "server/evaluations.hpp"
#include "server/node_pools.hpp"

namespace berth::server {
namespace {

constexpr size_t max_node_events = 10;
constexpr size_t max_drain_meta_bytes = size_t{16} << 10;

void add_event(Edit& edit, Node& node, std::string message, std::string subsystem = "Cluster") {
  if (node.events.size() >= max_node_events) node.events.erase(node.events.begin());
  node.events.push_back({.message = std::move(message),
                         .subsystem = std::move(subsystem),
                         .timestamp = edit.now(),
                         .create_index = edit.index()});
}

void set_status(Edit& edit, Node& node, NodeStatus status, std::string event) {
  node.status = status;
  node.status_updated_at = unix_seconds(edit.now());
  add_event(edit, node, std::move(event));
}

Status validate(const Node& node) {
  const bool plain_id = node.id.find_first_not_of("0123456789abcdef-") == std::string::npos;
  if (node.id.size() != 36 || !plain_id) return invalid("the node ID {} is not a UUID", quote(node.id));
  if (node.secret_id.empty() || node.name.empty() || node.datacenter.empty()) {
    return invalid("a node needs a secret, a name and a datacenter");
  }
  const NodeResources& resources = node.node_resources;
  if (resources.min_dynamic_port < 1 || resources.min_dynamic_port > resources.max_dynamic_port ||
      resources.max_dynamic_port > 65535) {
    return invalid("the dynamic ports {} to {} are not a range within 1 to 65535", resources.min_dynamic_port,
                   resources.max_dynamic_port);
  }
  const auto reserved = parse_number_ranges(node.reserved_resources.networks.reserved_host_ports);
  if (!reserved) return reserved.error().within("reserved ports");
  return {};
}

void keep_server_fields(const Node& stored, Node& node) {
  node.status = stored.status;
  node.status_description = stored.status_description;
  node.status_updated_at = stored.status_updated_at;
  node.scheduling_eligibility = stored.scheduling_eligibility;
  node.drain = stored.drain;
  node.drain_strategy = stored.drain_strategy;
  node.last_drain = stored.last_drain;
  node.events = stored.events;
  node.create_index = stored.create_index;
  node.modify_index = stored.modify_index;
  std::erase_if(node.host_volumes, [](const auto& entry) { return !entry.second.id.empty(); });
  for (const auto& [name, volume] : stored.host_volumes) {
    if (!volume.id.empty()) node.host_volumes.emplace(name, volume);
  }
}

// Evaluates the jobs that want every node, and if asked, those that have something on this one.
NodeWriteReply evaluate_jobs_for(Edit& edit, const std::string& node_id, bool with_its_allocations) {
  const store::State& state = edit.state();
  std::map<std::string, Ref<Job>> jobs;
  for (const std::string& key : state.jobs_for_every_node()) {
    if (!state.is_held_back(key)) jobs.emplace(key, state.find<Job>(key));
  }
  for (const Ref<Allocation>& alloc : state.allocations_by_node().of(node_id)) {
    if (with_its_allocations && !has_ended(*alloc)) jobs.emplace(store::owner_key(*alloc), alloc->job);
  }
  NodeWriteReply reply{.node_modify_index = edit.index(), .index = edit.index()};
  for (const auto& [key, job] : jobs) {
    Evaluation eval = draft_evaluation(edit, *job, Trigger::node_update);
    eval.node_id = node_id;
    reply.eval_ids.push_back(ensure_evaluation(edit, std::move(eval)));
    reply.eval_create_index = edit.index();
  }
  return reply;
}

void begin_drain(Edit& edit, Node& node, const DrainSpec& spec) {
  add_event(edit, node, node.drain ? "Node drain strategy updated" : "Node drain strategy set", "Drain");
  if (!node.drain) node.last_drain = DrainMetadata{.started_at = edit.now()};
  node.last_drain->updated_at = edit.now();
  node.drain_strategy = DrainStrategy{
      .deadline = spec.deadline,
      .ignore_system_jobs = spec.ignore_system_jobs,
      .force_deadline = spec.deadline > 0s ? saturating_add(edit.now(), spec.deadline) : Timestamp(),
      .started_at = node.last_drain->started_at};
  node.drain = true;
  node.scheduling_eligibility = Eligibility::ineligible;
}

void end_drain(Edit& edit, Node& node, DrainStatus status) {
  add_event(edit, node, status == DrainStatus::complete ? "Node drain complete" : "Node drain disabled",
            "Drain");
  if (status == DrainStatus::complete && is_overdue(*node.drain_strategy, edit.now())) {
    node.events.back().details["deadline_reached"] = "true";
  }
  node.drain = false;
  node.drain_strategy.reset();
  node.status_description.clear();
  node.last_drain->status = status;
  node.last_drain->updated_at = edit.now();
}

// The longest `lost_after` of what runs there.
std::optional<Duration> longest_patience(const store::State& state, const Node& node) {
  std::optional<Duration> longest;
  for (const Ref<Allocation>& alloc : state.allocations_by_node().of(node.id)) {
    if (!is_terminal(*alloc)) longest = std::max(longest, disconnect_policy_of(*alloc).lost_after);
  }
  return longest;
}

// A controller is sent every volume's secrets, so a node's word that it runs one is not enough.
void drop_unassigned_plugins(const store::State& state, Node& node) {
  const auto drop_from = [&](auto& plugins, bool PluginRoles::* role) {
    std::erase_if(plugins, [&](const auto& plugin) {
      const auto& [id, info] = plugin;
      if (id == built_in_csi_plugin && info.alloc_id.empty()) return false;
      const Ref<Allocation> alloc = state.find<Allocation>(info.alloc_id);
      return !alloc || alloc->node_id != node.id || has_ended(*alloc) ||
             !(plugins_in(group_of(*alloc))[id].*role);
    });
  };
  drop_from(node.csi_controller_plugins, &PluginRoles::controller);
  drop_from(node.csi_node_plugins, &PluginRoles::node);
}

NodeWriteReply unchanged(const Node& node) {
  return {.node_modify_index = node.modify_index, .index = node.modify_index};
}

}  // namespace

Status register_node(Edit& edit, Node described) {
  if (Status valid = validate(described); !valid) return valid;
  const Ref<Node> stored = edit.state().find<Node>(described.id);
  if (stored && stored->secret_id != described.secret_id) {
    return make_error(ErrorKind::forbidden,
                      "the node ID {} belongs to {}, whose secret differs; give this client a fresh data_dir",
                      described.id, quote(stored->name));
  }
  if (edit.settings().acl.enabled) drop_unassigned_plugins(edit.state(), described);
  keep_server_fields(stored ? *stored : Node{}, described);
  if (described.status != NodeStatus::ready) {
    const char* again =
        described.status == NodeStatus::disconnected ? "Node reconnected" : "Node re-registered";
    set_status(edit, described, NodeStatus::ready, stored ? again : "Node registered");
  }
  if (stored && described == *stored) return {};
  open_node_pool(edit, described.node_pool);
  evaluate_jobs_for(edit, edit.put(std::move(described))->id, false);
  return {};
}

void mark_node_down(Edit& edit, const Node& node) {
  Node silent = node;
  set_status(edit, silent, NodeStatus::down,
             node.status == NodeStatus::disconnected ? "Node did not reconnect" : "Node heartbeat missed");
  evaluate_jobs_for(edit, edit.put(std::move(silent))->id, true);
}

void add_storage_event(Edit& edit, const Node& node, std::string message) {
  Node noted = node;
  add_event(edit, noted, std::move(message), "Storage");
  edit.put(std::move(noted));
}

void mark_node_silent(Edit& edit, const Node& node) {
  if (!longest_patience(edit.state(), node)) return mark_node_down(edit, node);
  Node silent = node;
  set_status(edit, silent, NodeStatus::disconnected, "Node heartbeat missed");
  evaluate_jobs_for(edit, edit.put(std::move(silent))->id, true);
}

Timestamp down_time(const store::State& state, const Node& disconnected) {
  const Timestamp since(std::chrono::seconds(disconnected.status_updated_at + 1));  // It was rounded down.
  return saturating_add(since, longest_patience(state, disconnected).value_or(0s));
}

Result<NodeWriteReply> set_eligibility(Edit& edit, const Node& node, Eligibility eligibility) {
  if (node.scheduling_eligibility == eligibility) return unchanged(node);
  if (node.drain) {
    return invalid(
        "node {} cannot be made eligible while it is draining; cancel the drain with `node drain -disable`",
        quote(node.name));
  }
  Node changed = node;
  changed.scheduling_eligibility = eligibility;
  add_event(edit, changed, fmt::format("Node marked as {} for scheduling", to_string(eligibility)));
  return evaluate_jobs_for(edit, edit.put(std::move(changed))->id, false);
}

Result<NodeWriteReply> update_drain(Edit& edit, const Node& node, const DrainRequest& request) {
  if (to_json(request.meta).size() > max_drain_meta_bytes)
    return invalid("a drain's Meta is limited to 16 KiB");
  if (!request.drain_spec && !node.drain) {
    return request.mark_eligible ? set_eligibility(edit, node, Eligibility::eligible) : unchanged(node);
  }
  Node changed = node;
  if (request.drain_spec) {
    begin_drain(edit, changed, *request.drain_spec);
  } else {
    end_drain(edit, changed, DrainStatus::canceled);
    call_off_surges(edit, node.id);
    if (request.mark_eligible) changed.scheduling_eligibility = Eligibility::eligible;
  }
  if (!request.meta.empty()) changed.last_drain->meta = request.meta;
  return evaluate_jobs_for(edit, edit.put(std::move(changed))->id, false);
}

void complete_drain(Edit& edit, const Node& node) {
  Node drained = node;
  end_drain(edit, drained, DrainStatus::complete);
  edit.put(std::move(drained));
}

NodeWriteReply evaluate_node(Edit& edit, const Node& node) {
  NodeWriteReply reply = evaluate_jobs_for(edit, node.id, true);
  reply.node_modify_index = node.modify_index;
  return reply;
}

NodeWriteReply purge_node(Edit& edit, const Node& node) {
  const std::string id = node.id;
  edit.erase(edit.state().find<Node>(id));
  return evaluate_jobs_for(edit, id, true);
}

}  // namespace berth::server
