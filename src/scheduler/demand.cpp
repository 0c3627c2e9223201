#include "scheduler/demand.hpp"

#include <algorithm>
#include <utility>

#include "model/volume_rules.hpp"

namespace berth::scheduler {
namespace {

// Whether the task may be running before, during and after the main tasks.
std::array<bool, 3> phases_of(const Task& task) {
  if (!task.lifecycle || task.lifecycle->hook == "poststart") return {false, true, false};
  if (task.lifecycle->hook == "poststop") return {false, false, true};
  return {true, task.lifecycle->sidecar, task.lifecycle->sidecar};
}

// A JSON job can carry an address, but that is for the scheduler to choose.
List<NetworkResource> without_addresses(List<NetworkResource> networks) {
  for (NetworkResource& network : networks) {
    network.ip.clear();
  }
  return networks;
}

AllocatedTask outline_of(const Resources& asked, const SchedulerConfig& config) {
  AllocatedTask task{.networks = without_addresses(asked.networks)};
  if (asked.cores.value_or(0) == 0) task.cpu.cpu_shares = asked.cpu.value_or(0);
  const int64_t secrets_mb = asked.secrets_mb.value_or(0);
  task.memory.memory_mb = asked.memory_mb.value_or(0) + secrets_mb;
  if (config.memory_oversubscription_enabled) {
    const int64_t max_mb = asked.memory_max_mb.value_or(0);
    task.memory.memory_max_mb = max_mb > 0 ? max_mb + secrets_mb : max_mb;
  }
  return task;
}

}  // namespace

Demand::Demand(const Job& job, const TaskGroup& group, const SchedulerConfig& config, int alloc_index)
    : job_(job), group_(group), has_networks_(!group.networks.empty()) {
  AllocatedResources outline{
      .shared = {.disk_mb = *group.ephemeral_disk->size_mb, .networks = without_addresses(group.networks)}};
  for (const auto& [label, request] : group.volumes) {
    if (request.type == "host") outline.shared.volumes.push_back(grant_for(label, request, alloc_index));
  }
  for (const Task& task : group.tasks) {
    const AllocatedTask& given = outline.tasks[task.name] = outline_of(*task.resources, config);
    const int cores = task.resources->cores.value_or(0);
    cores_ += cores;
    has_networks_ = has_networks_ || !given.networks.empty();

    const std::array<bool, 3> runs = phases_of(task);
    for (size_t phase = 0; phase < phases_.size(); ++phase) {
      if (!runs[phase]) continue;
      phases_[phase].cpu_shares += given.cpu.cpu_shares;
      phases_[phase].cores += cores;
      phases_[phase].memory_mb += given.memory.memory_mb;
    }
  }
  outline.peak_cpu_shares = peak_cpu_shares(0);
  outline.peak_memory_mb = std::ranges::max(phases_, {}, &Load::memory_mb).memory_mb;
  outline_ = share(std::move(outline));
}

int64_t Demand::peak_cpu_shares(int64_t shares_per_core) const {
  int64_t peak = 0;
  for (const Load& load : phases_) {
    peak = std::max(peak, load.cpu_shares + load.cores * shares_per_core);
  }
  return peak;
}

}  // namespace berth::scheduler
