#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "base/random.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "scheduler/csi_needs.hpp"
#include "scheduler/feasibility.hpp"
#include "scheduler/fit.hpp"
#include "server/scheduler_config.hpp"
#include "why/causes.hpp"
#include "why/words.hpp"

namespace berth::why {
namespace {

// The nodes in the job's pool and datacenters that do, or do not, take work.
std::vector<const Node*> nodes_in_scope(const store::State& state, const Job& job, bool taking_work) {
  std::vector<const Node*> nodes;
  for (const auto& [id, node] : state.table<Node>().rows()) {
    if (accepts_work(*node) == taking_work && scheduler::in_scope(job, *node)) nodes.push_back(node.get());
  }
  return nodes;
}

// Those among them that suit the group, but for their room.
std::vector<const Node*> suitable_nodes(const store::State& state, const Unplaced& unplaced,
                                        bool taking_work) {
  const scheduler::Feasibility feasibility(unplaced.job, unplaced.group);
  std::vector<const Node*> nodes = nodes_in_scope(state, unplaced.job, taking_work);
  std::erase_if(nodes, [&](const Node* node) { return feasibility.to_starting_on(*node).has_value(); });
  return nodes;
}

// Its plugins are left out of account, since a drain or an outage takes those away too.
bool could_reach_volumes(const scheduler::CsiNeeds& needs, const Node& node) {
  return std::ranges::all_of(needs.all(), [&](const scheduler::CsiNeed& need) {
    const auto plugin = node.csi_node_plugins.find(need.volume->plugin_id);
    if (plugin == node.csi_node_plugins.end() || !plugin->second.node_info)
      return need.volume->topologies.empty();
    return scheduler::is_reachable(need.volume->topologies, *plugin->second.node_info);
  });
}

bool holds_port(const Allocation& alloc, int port) {
  if (!store::holds_resources(alloc) || !alloc.allocated_resources) return false;
  store::NodeUsage usage;
  usage.add(*alloc.allocated_resources);
  return std::ranges::any_of(usage.ports, [&](const auto& held) { return held.first.first == port; });
}

// The first "${...}" in the text, or "".
std::string reference_in(const std::string& text) {
  const size_t start = text.find("${");
  const size_t end = text.find('}', start);
  return end == std::string::npos ? "" : text.substr(start, end - start + 1);
}

Step missing_attribute(const std::string& reference, const std::vector<const Node*>& nodes) {
  std::set<std::string> known;
  for (const Node* node : nodes) {
    for (const auto& [name, value] : reference.starts_with("${meta.") ? node->meta : node->attributes) {
      known.insert(name);
    }
  }
  const size_t dot = reference.find('.');
  const std::string hint = dot == std::string::npos
                               ? ""
                               : did_you_mean(reference.substr(dot + 1, reference.size() - dot - 2), known);
  return {
      .about = about_nodes(),
      .cause = "attribute_missing",
      .text = fmt::format("No node that it may use has {}{}", reference, hint.empty() ? "." : "; " + hint)};
}

Step attribute_values(const std::string& reference, const std::map<std::string_view, int>& nodes_by_value) {
  constexpr size_t most_values = 4;
  std::vector<std::string> values;
  for (const auto& [value, nodes] : nodes_by_value | std::views::take(most_values)) {
    values.push_back(fmt::format("{} on {}", quote(value), count_of(nodes, "node")));
  }
  if (nodes_by_value.size() > most_values) values.emplace_back("and otherwise on others");
  return {.about = about_nodes(),
          .cause = "attribute_differs",
          .text = fmt::format("{} is {}.", reference, join(values, ", "))};
}

}  // namespace

Map<int> objections_to(const store::State& state, const Job& job, const TaskGroup& group) {
  const scheduler::Feasibility feasibility(job, group);
  Map<int> objections;
  for (const Node* node : nodes_in_scope(state, job, true)) {
    if (const scheduler::Objection objection = feasibility.to_starting_on(*node))
      ++objections[std::string(*objection)];
  }
  return objections;
}

Chain trace_absent_node(Inquiry& inquiry, const Unplaced& unplaced) {
  const scheduler::CsiNeeds needs(inquiry.state, unplaced.job, unplaced.group, 0);
  if (needs.to_any_node()) return {};
  const scheduler::Demand demand(unplaced.job, unplaced.group, server::scheduler_config(inquiry.state));
  for (const Node* node : suitable_nodes(inquiry.state, unplaced, false)) {
    const scheduler::NodeRoom emptied(*node, scheduler::NodeRoom::nothing);
    if (emptied.shortage(demand, nullptr) || !could_reach_volumes(needs, *node)) continue;
    Chain refusal = trace_refusal(inquiry, *node);
    refusal.front().text += " Otherwise it would suit.";
    return refusal;
  }
  return {};
}

Chain trace_shortage(Inquiry& inquiry, const Unplaced& unplaced) {
  using Amounts = scheduler::NodeRoom::Amounts;
  const std::string& resource = unplaced.objection;
  const auto amount = resource == "cpu"      ? &Amounts::cpu_shares
                      : resource == "memory" ? &Amounts::memory_mb
                                             : &Amounts::disk_mb;
  const scheduler::Demand demand(unplaced.job, unplaced.group, server::scheduler_config(inquiry.state));
  const Node* nearest = nullptr;
  int64_t least = 0;
  for (const Node* node : suitable_nodes(inquiry.state, unplaced, true)) {
    const scheduler::NodeRoom room(*node, inquiry.state.usage_of(node->id));
    const int64_t lack = -(room.free_after(demand, nullptr).*amount);
    if (lack <= 0 || (nearest != nullptr && lack >= least)) continue;
    nearest = node;
    least = lack;
  }
  if (nearest == nullptr) return {};
  return {{.about = about(*nearest),
           .cause = "node_full",
           .text = fmt::format("Node {} comes nearest, and lacks {} {} of {}.", quote(nearest->name), least,
                               resource == "cpu" ? "MHz" : "MiB", resource)}};
}

Chain trace_port(Inquiry& inquiry, const Unplaced& unplaced) {
  const std::string& objection = unplaced.objection;
  const auto port = static_cast<int>(parse_integer(objection.substr(objection.rfind('=') + 1)).value_or(0));
  const std::vector<const Node*> nodes = suitable_nodes(inquiry.state, unplaced, true);
  for (const Node* node : nodes) {
    for (const Ref<Allocation>& alloc : inquiry.state.allocations_by_node().of(node->id)) {
      if (!holds_port(*alloc, port)) continue;
      return {{.about = about(*alloc),
               .cause = "port_holder",
               .text = fmt::format("Port {} is held by job {}, with {}.", port, quote(alloc->job_id),
                                   mention(*alloc))}};
    }
  }
  if (nodes.empty()) return {};
  return {{.about = about(*nodes.front()),
           .cause = "port_reserved",
           .text = fmt::format("The configuration of node {} reserves port {}.", quote(nodes.front()->name),
                               port)}};
}

Chain trace_constraint(Inquiry& inquiry, const Unplaced& unplaced) {
  if (Chain absent = trace_absent_node(inquiry, unplaced); !absent.empty()) return absent;
  const std::string reference = reference_in(unplaced.objection);
  if (reference.empty()) return {};
  const scheduler::Target target(reference, unplaced.job);
  std::vector<const Node*> nodes = nodes_in_scope(inquiry.state, unplaced.job, true);
  if (nodes.empty()) nodes = nodes_in_scope(inquiry.state, unplaced.job, false);
  std::map<std::string_view, int> nodes_by_value;
  for (const Node* node : nodes) {
    if (const auto value = target.on(*node)) ++nodes_by_value[*value];
  }
  return {nodes_by_value.empty() ? missing_attribute(reference, nodes)
                                 : attribute_values(reference, nodes_by_value)};
}

Chain trace_driver(Inquiry& inquiry, const Unplaced& unplaced) {
  if (Chain absent = trace_absent_node(inquiry, unplaced); !absent.empty()) return absent;
  const std::string name = unplaced.objection.substr(unplaced.objection.rfind(' ') + 1);
  for (const Node* node : nodes_in_scope(inquiry.state, unplaced.job, true)) {
    const auto driver = node->drivers.find(name);
    if (driver != node->drivers.end() && !driver->second.healthy)
      return {unhealthy_driver(*node, name, driver->second)};
  }
  return {};
}

}  // namespace berth::why
