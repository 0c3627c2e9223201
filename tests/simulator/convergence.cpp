#include "convergence.hpp"

#include <algorithm>
#include <set>

namespace berth::sim {
namespace {

using Findings = std::vector<std::string>;

// By the servers' books, since an allocation that waits for a volume keeps its room.
bool has_room(const store::State& state, const Machine& machine, const TaskGroup& group) {
  int64_t memory_mb = group.tasks.front().resources.value_or(Resources()).memory_mb.value_or(0);
  std::set<int> ports;
  for (const Ref<Allocation>& alloc : state.allocations_by_node().of(machine.node_id())) {
    if (is_terminal(*alloc)) continue;
    memory_mb += alloc->allocated_resources->peak_memory_mb;
    for (const PortMapping& port : alloc->allocated_resources->shared.ports) {
      ports.insert(port.value);
    }
  }
  const auto lacks_ports = [&](const NetworkResource& network) {
    if (!network.dynamic_ports.empty()) return ports.size() >= dynamic_ports_per_machine;
    return std::ranges::any_of(network.reserved_ports,
                               [&](const Port& port) { return ports.contains(port.value); });
  };
  return memory_mb <= machine_memory_mb && std::ranges::none_of(group.networks, lacks_ports);
}

void check_count(Cluster& cluster, const Job& job, Findings& found) {
  const store::State& state = cluster.state();
  const TaskGroup& group = job.task_groups.front();
  const auto needs_one_node = [](const auto& volume) {
    return volume.second.access_mode == "single-node-multi-writer";
  };
  std::string only_node;
  int placed = 0;
  int outdated = 0;
  for (const Ref<Allocation>& alloc : state.allocations_by_job().of(store::key_of(job))) {
    if (is_terminal(*alloc)) continue;
    ++placed;
    if (group_of(*alloc).tasks.front().env != group.tasks.front().env) ++outdated;
    if (std::ranges::any_of(group.volumes, needs_one_node)) only_node = alloc->node_id;
  }
  const int wanted = job.stop.value_or(false) ? 0 : group.count.value_or(1);
  const auto could_take_more = [&](const Machine& machine) {
    return (only_node.empty() || only_node == machine.node_id()) && has_room(state, machine, group);
  };
  // A rollout rightly waits for the allocation that finds no room.
  if (outdated > 0 && placed >= wanted) found.push_back(job.id.value_or("") + " is out of date");
  if (placed > wanted || (placed < wanted && std::ranges::any_of(cluster.machines, could_take_more)))
    found.push_back(fmt::format("{} has {} allocations, not {}", job.id.value_or(""), placed, wanted));
}

// Those that wait for a disk that is in use, or for one that such an allocation has a claim on.
std::set<std::string> rightly_queued(Cluster& cluster) {
  std::set<std::string> busy_disks;
  for (const User& user : cluster.users()) {
    busy_disks.insert(user.disk);
  }
  std::set<std::string> queued;
  for (size_t known = 0; known < busy_disks.size() + queued.size();) {
    known = busy_disks.size() + queued.size();
    for (const auto& [id, claim] : cluster.state().table<CsiClaim>().rows()) {
      const std::string& disk = claim->external_id.text;
      if (claim->step == ClaimStep::waiting && busy_disks.contains(disk)) queued.insert(claim->alloc_id);
      if (queued.contains(claim->alloc_id)) busy_disks.insert(disk);
    }
  }
  return queued;
}

void check_processes(Cluster& cluster, Findings& found) {
  std::set<std::string> running;
  for (Machine& machine : cluster.machines) {
    for (const Machine::Task* task : machine.live_tasks()) {
      if (!machine.backstop.holds_frozen(*task)) running.insert(task->launch.origin.alloc_id);
    }
  }
  const std::set<std::string> queued = rightly_queued(cluster);
  for (const auto& [id, alloc] : cluster.state().table<Allocation>().rows()) {
    if (is_terminal(*alloc)) continue;
    const bool runs = running.erase(id) > 0 && alloc->client_status == ClientStatus::running;
    if (!runs && !queued.contains(id))
      found.push_back(fmt::format("{} of {} does not run", short_id(id), alloc->job_id));
  }
  for (const std::string& id : running) {
    found.push_back(fmt::format("{} runs and should not", short_id(id)));
  }
}

}  // namespace

Findings absentees(Cluster& cluster) {
  if (cluster.leader() == nullptr) return {"there is no leader"};
  Findings found;
  const auto votes = [](const replication::Member& member) { return !member.is_learner; };
  if (cluster.servers.size() > 1 &&
      std::ranges::count_if(cluster.etcd.members(), votes) != std::ssize(cluster.servers))
    found.emplace_back("not every server votes");
  for (const Machine& machine : cluster.machines) {
    const Ref<Node> node = cluster.state().find<Node>(machine.node_id());
    if (!node || node->status != NodeStatus::ready) found.push_back(machine.name() + " is not ready");
  }
  return found;
}

Findings unsettled(Cluster& cluster) {
  Findings found = absentees(cluster);
  if (!found.empty()) return found;
  for (const auto& [key, job] : cluster.state().table<Job>().rows()) {
    if (job->type == "service") check_count(cluster, *job, found);
  }
  check_processes(cluster, found);
  return found;
}

Findings volume_leftovers(Cluster& cluster) {
  if (cluster.leader() == nullptr) return {"there is no leader"};
  Findings found;
  for (const auto& [id, claim] : cluster.state().table<CsiClaim>().rows()) {
    found.push_back(fmt::format("the claim of {} on {} is {}: {}", short_id(claim->alloc_id),
                                claim->external_id.text, to_string(claim->step), claim->waits_for));
  }
  for (const auto& [id, attachment] : cluster.state().table<CsiAttachment>().rows()) {
    if (attachment->step == AttachStep::detached) continue;
    found.push_back(fmt::format("the attachment {} is {}: {}", short_id(id), to_string(attachment->step),
                                attachment->waits_for));
  }
  for (const auto& [disk, on] : cluster.provider.attached) {
    if (!on.empty()) found.push_back(fmt::format("{} is attached to {}", disk, *on.begin()));
  }
  for (const Machine& machine : cluster.machines) {
    if (!machine.mounts.table.empty()) found.push_back(machine.name() + " has a mount");
    if (!machine.mounts.directories.empty()) found.push_back(machine.name() + " has a directory");
    const auto records = machine.disk.find("client_mounts");
    if (records != machine.disk.end() && !records->second.empty())
      found.push_back(machine.name() + " has the record " + records->second.begin()->second);
  }
  return found;
}

Findings leftovers(Cluster& cluster) {
  Findings found = volume_leftovers(cluster);
  for (Machine& machine : cluster.machines) {
    if (!machine.live_tasks().empty()) found.push_back(machine.name() + " has a process");
  }
  return found;
}

}  // namespace berth::sim
