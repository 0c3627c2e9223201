#include "scheduler/feasibility.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/glob.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "model/consul_rules.hpp"
#include "model/network_rules.hpp"
#include "model/references.hpp"
#include "model/vault_rules.hpp"
#include "model/volume_rules.hpp"
#include "scheduler/volumes.hpp"

namespace berth::scheduler {
namespace {

constexpr std::string_view distinct_hosts = "distinct_hosts";
constexpr std::string_view distinct_property = "distinct_property";

std::string_view host_network_of(const Port& port) {
  return port.host_network.empty() ? "default" : std::string_view(port.host_network);
}

// What drivers, plugins, Consul and Vault report is missing while they start, which must stop no task.
bool comes_and_goes(std::string_view target) {
  return target.starts_with("${attr.driver.") || target.starts_with("${attr.plugins.") ||
         target.starts_with("${attr.consul.") || target.starts_with("${attr.unique.consul.") ||
         target.starts_with("${attr.vault.");
}

}  // namespace

bool in_pool(const Job& job, const Node& node) {
  return job.node_pool == "all" || job.node_pool == node.node_pool;
}

bool in_scope(const Job& job, const Node& node) {
  const auto matches = [&](const std::string& pattern) { return matches_glob(pattern, node.datacenter); };
  return in_pool(job, node) && std::ranges::any_of(job.datacenters, matches);
}

std::vector<const NodeNetwork*> addresses_for(const Port& port, const Job& job, const Node& node) {
  const std::optional<std::string_view> name = Target(host_network_of(port), job).on(node);
  std::vector<const NodeNetwork*> addresses;
  for (const NodeNetwork& network : node.node_resources.networks) {
    if (network.host_network == name && !network.ip.empty()) addresses.push_back(&network);
  }
  return addresses;
}

Feasibility::Feasibility(const Job& job, const TaskGroup& group, const VolumeSlot* slot) {
  require_constraints(job.constraints, job);
  require_constraints(group.constraints, job);
  for (const auto& [label, request] : group.volumes) {
    if (request.type == "host") require_volume(request, job, slot);
  }
  if (!group.networks.empty() && is_isolated(group.networks.front()))
    require_mode(group.networks.front().mode);
  require_host_networks(group.networks, job);
  for (const Task& task : group.tasks) {
    require_constraints(task.constraints, job);
    require_driver(task.driver);
    require_node_variables(task, job);
    require_supplies(task);
    require_host_networks(task.resources->networks, job);
    if (!task.kill_signal.empty()) require_signal(task.kill_signal);
  }
  require_consul(group);
}

Objection Feasibility::to_starting_on(const Node& node) const {
  const Objection objection = first_unmet(constraints_, node);
  return objection ? objection : first_unmet(abilities_, node);
}

Objection Feasibility::to_staying_on(const Node& node) const {
  return first_unmet(constraints_, node);
}

Objection Feasibility::first_unmet(const std::vector<Requirement>& requirements, const Node& node) {
  for (const Requirement& requirement : requirements) {
    if (!requirement.is_met(node)) return requirement.objection;
  }
  return std::nullopt;
}

void Feasibility::require_constraints(const List<Constraint>& constraints, const Job& job) {
  for (const auto& [left, right, operand] : constraints) {
    if (operand == distinct_hosts || operand == distinct_property) continue;
    const auto is_met = [matcher = Matcher(left, operand, right, job)](const Node& node) {
      return matcher.matches(node);
    };
    const Requirement requirement{fmt::format("{} {} {}", left, operand, right), is_met};
    if (!comes_and_goes(left)) {
      constraints_.push_back(requirement);
      continue;
    }
    const auto is_met_or_unknown = [is_met, target = Target(left, job)](const Node& node) {
      return !target.on(node) || is_met(node);
    };
    constraints_.push_back({requirement.objection, is_met_or_unknown});
    abilities_.push_back(requirement);
  }
}

void Feasibility::require_consul(const TaskGroup& group) {
  if (has_consul_services(group)) abilities_.push_back({std::string(consul_is_absent), has_consul});
  const auto require_partition = [&](const std::optional<Consul>& block) {
    if (!block || block->partition.empty()) return;
    const auto is_met = [&wanted = block->partition](const Node& node) {
      const auto found = node.attributes.find(consul_attribute::partition);
      return found != node.attributes.end() && found->second == wanted;
    };
    abilities_.push_back({"${attr.consul.partition} = " + block->partition, is_met});
  };
  for (const Task& task : group.tasks) {
    require_partition(task.consul ? task.consul : group.consul);
  }
}

void Feasibility::require_supplies(const Task& task) {
  const auto having = [](const char* attribute) {
    return [attribute](const Node& node) { return node.attributes.contains(attribute); };
  };
  if (task.vault) abilities_.push_back({std::string(vault_is_absent), having(vault_version_attribute)});
  const auto is_shown = [](const WorkloadIdentity& identity) { return identity.env || identity.file; };
  if (!task.templates.empty() || std::ranges::any_of(task.identities, is_shown))
    abilities_.push_back({"its Berth is too old for templates and identities", having(templates_attribute)});
}

void Feasibility::require_driver(const std::string& driver) {
  const auto is_met = [&driver](const Node& node) {
    const auto found = node.drivers.find(driver);
    return found != node.drivers.end() && found->second.detected && found->second.healthy;
  };
  abilities_.push_back({fmt::format("missing drivers: {}", driver), is_met});
}

void Feasibility::require_node_variables(const Task& task, const Job& job) {
  for (const auto& [variable, field] : node_needs(task)) {
    const std::string reference = fmt::format("${{{}}}", variable);
    const auto is_met = [reference, &job](const Node& node) {
      return Target(reference, job).on(node).has_value();
    };
    abilities_.push_back(
        {fmt::format("missing {} for {} of task {}", reference, field, quote(task.name)), is_met});
  }
}

void Feasibility::require_signal(std::string_view signal) {
  std::string name = to_upper(signal);
  if (!name.starts_with("SIG")) name.insert(0, "SIG");
  const auto is_met = [name](const Node& node) {
    const auto known = node.attributes.find("os.signals");
    return known == node.attributes.end() || list_contains(known->second, name);
  };
  abilities_.push_back({"${attr.os.signals} set_contains " + name, is_met});
}

void Feasibility::require_volume(const VolumeRequest& request, const Job& job, const VolumeSlot* slot) {
  if (request.per_alloc && slot == nullptr) return;
  const VolumeGrant grant = grant_for("", request, slot != nullptr ? slot->index : 0);
  const auto require = [&](std::string objection, std::function<bool(const HostVolumeInfo&)> suits) {
    const auto is_met = [name = grant.name, &job, suits = std::move(suits)](const Node& node) {
      const HostVolumeInfo* volume = find_volume(node, name, *job.namespace_);
      return volume != nullptr && suits(*volume);
    };
    abilities_.push_back({std::move(objection), is_met});
  };
  const std::string subject = "host volume " + quote(grant.name);
  const bool sticks = request.sticky && slot != nullptr;
  if (sticks && slot->claimed.contains(grant.name)) {
    const std::string& id = slot->claimed.at(grant.name);
    require(fmt::format("not the sticky {} with ID {} (`berth volume claim delete` frees the allocation)",
                        subject, short_id(id)),
            [id](const auto& volume) { return volume.id == id; });
  } else if (sticks && grant.sole_writer) {
    require("missing " + subject, [](const auto&) { return true; });
    require(subject + " is claimed by another allocation of the group",
            [reserved = slot->reserved](const auto& volume) { return !reserved.contains(volume.id); });
  } else {
    require("missing " + subject, [](const auto&) { return true; });
  }
  if (grant.writes) require(subject + " is read-only", [](const auto& volume) { return !volume.read_only; });
  const auto [attachment_mode, access_mode] = capability_for(request);
  require(fmt::format("{} lacks the capability {} {}", subject, access_mode, attachment_mode),
          [&request](const auto& volume) {
            return volume.id.empty() || satisfies(volume.capabilities, request);
          });
}

void Feasibility::require_mode(const std::string& mode) {
  const auto is_met = [&mode](const Node& node) {
    return std::ranges::count(node.node_resources.networks, mode, &NodeNetwork::mode) > 0;
  };
  const char* more = mode == "none"     ? ""
                     : mode == "bridge" ? " and the CNI plugins in cni_path"
                                        : ", a file in cni_config_dir and its plugins in cni_path";
  abilities_.push_back(
      {fmt::format("missing network {} (needs a client run as root{})", mode, more), is_met});
}

void Feasibility::require_host_networks(const List<NetworkResource>& networks, const Job& job) {
  for (const NetworkResource& network : networks) {
    for (const List<Port>* ports : {&network.reserved_ports, &network.dynamic_ports}) {
      for (const Port& port : *ports) {
        abilities_.push_back(
            {fmt::format("missing host network {} for port {}", quote(host_network_of(port)),
                         quote(port.label)),
             [&port, &job](const Node& node) { return !addresses_for(port, job, node).empty(); }});
      }
    }
  }
}

Distinctness::Distinctness(const Job& job) {
  add_rules(job.constraints, std::nullopt, job);
  for (const TaskGroup& group : job.task_groups) {
    add_rules(group.constraints, *group.name, job);
  }
}

void Distinctness::add_rules(const List<Constraint>& constraints, std::optional<std::string_view> group,
                             const Job& job) {
  for (const auto& [left, right, operand] : constraints) {
    // The groups of a system job all share every node.
    if (operand == distinct_hosts && parse_bool(right).value_or(true) && !runs_on_every_node(job)) {
      rules_.push_back({.group = group, .property = Target("${node.unique.id}", job), .when_full = operand});
    } else if (operand == distinct_property) {
      const int64_t limit = parse_integer(right).value_or(1);
      rules_.push_back({.group = group,
                        .property = Target(left, job),
                        .limit = limit,
                        .when_full = fmt::format("{}: {} allows {} per value", operand, left, limit),
                        .when_missing = fmt::format("missing property {}", quote(left))});
    }
  }
}

void Distinctness::count(const Node& node, std::string_view group, int allocations) {
  for (Rule& rule : rules_) {
    if (!rule.covers(group)) continue;
    if (const auto value = rule.property.on(node)) rule.users[*value] += allocations;
  }
}

Objection Distinctness::to_adding(const Node& node, std::string_view group) const {
  for (const Rule& rule : rules_) {
    if (!rule.covers(group)) continue;
    const std::optional<std::string_view> value = rule.property.on(node);
    if (!value) return rule.when_missing;
    const auto users = rule.users.find(*value);
    if (users != rule.users.end() && users->second >= rule.limit) return rule.when_full;
  }
  return std::nullopt;
}

}  // namespace berth::scheduler
