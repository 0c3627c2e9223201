#include "scheduler/fit.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "scheduler/ports.hpp"
#include "scheduler/volumes.hpp"

namespace berth::scheduler {
namespace {

double fraction(int64_t part, int64_t whole) {
  return whole > 0 && part > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
}

}  // namespace

const store::NodeUsage NodeRoom::nothing;

NodeRoom::NodeRoom(const Node& node, const store::NodeUsage& stored)
    : node_(node),
      stored_(stored),
      shares_per_core_(node.node_resources.cpu.cpu_shares /
                       std::max(node.node_resources.cpu.total_cpu_cores, 1)) {
  const NodeResources& total = node.node_resources;
  const ReservedResources& reserved = node.reserved_resources;
  const int64_t reserved_shares =
      std::max(reserved.cpu.cpu_shares, shares_per_core_ * std::ssize(reserved.cpu.reserved_cpu_cores));
  capacity_ = {.cpu_shares = total.cpu.cpu_shares - reserved_shares,
               .memory_mb = total.memory.memory_mb - reserved.memory.memory_mb,
               .disk_mb = total.disk.disk_mb - reserved.disk.disk_mb};
}

NodeRoom::Amounts NodeRoom::free_after(const Demand& demand, const AllocatedResources* inherited,
                                       const store::NodeUsage& vacated) const {
  Amounts free{.cpu_shares = capacity_.cpu_shares + vacated.cpu_shares,
               .memory_mb = capacity_.memory_mb + vacated.memory_mb,
               .disk_mb = capacity_.disk_mb + vacated.disk_mb};
  free.cpu_shares -= stored_.cpu_shares + planned_.cpu_shares + demand.peak_cpu_shares(shares_per_core_);
  free.memory_mb -= stored_.memory_mb + planned_.memory_mb + demand.outline()->peak_memory_mb;
  free.disk_mb -= stored_.disk_mb + planned_.disk_mb + demand.outline()->shared.disk_mb;
  if (inherited != nullptr) {
    free.cpu_shares += inherited->peak_cpu_shares;
    free.memory_mb += inherited->peak_memory_mb;
    free.disk_mb += inherited->shared.disk_mb;
  }
  return free;
}

Objection NodeRoom::shortage(const Demand& demand, const AllocatedResources* inherited,
                             const store::NodeUsage& vacated) const {
  const int others =
      stored_.allocations + planned_.allocations - vacated.allocations - (inherited != nullptr ? 1 : 0);
  if (node_.node_max_allocs > 0 && others >= node_.node_max_allocs) return "max allocation exceeded";
  const Amounts free = free_after(demand, inherited, vacated);
  if (free.cpu_shares < 0) return demand.cores() > 0 ? "cores" : "cpu";
  if (free.memory_mb < 0) return "memory";
  if (free.disk_mb < 0) return "disk";
  return std::nullopt;
}

Headroom NodeRoom::headroom_after(const Demand& demand, const AllocatedResources* inherited) const {
  const Amounts free = free_after(demand, inherited);
  return {fraction(free.cpu_shares, capacity_.cpu_shares), fraction(free.memory_mb, capacity_.memory_mb)};
}

Result<Ref<AllocatedResources>> NodeRoom::fit(const Demand& demand, const AllocatedResources* inherited,
                                              const store::NodeUsage& vacated, Random& random) const {
  if (const Objection dimension = shortage(demand, inherited, vacated)) return failure("{}", *dimension);
  Ref<AllocatedResources> granted = demand.outline();
  if (demand.differs_by_node()) {
    store::NodeUsage given_up{.cores = vacated.cores,
                              .ports = vacated.ports};  // Nobody is evicted for a volume.
    if (inherited != nullptr) given_up.add(*inherited);
    const Holdings holdings{stored_, planned_, given_up};
    AllocatedResources own = *granted;
    Status status = assign_cores(own, demand, holdings);
    if (status) status = assign_volumes(own, node_, holdings);
    if (status) status = assign_ports(own, demand.job(), node_, holdings, random);
    if (!status) return status.error();
    granted = share(std::move(own));
  }
  return granted;
}

Result<Ref<AllocatedResources>> NodeRoom::claim(const Demand& demand, const AllocatedResources* inherited,
                                                Random& random, const store::NodeUsage& vacated) {
  Result<Ref<AllocatedResources>> granted = fit(demand, inherited, vacated, random);
  if (granted) book(**granted, inherited);
  return granted;
}

Status NodeRoom::assign_cores(AllocatedResources& resources, const Demand& demand,
                              const Holdings& holdings) const {
  if (demand.cores() == 0) return {};
  const List<int>& kept_back = node_.reserved_resources.cpu.reserved_cpu_cores;
  std::vector<int> free = node_.node_resources.cpu.reservable_cpu_cores;
  std::erase_if(free,
                [&](int core) { return holdings.has_core(core) || std::ranges::count(kept_back, core) > 0; });
  if (std::ssize(free) < demand.cores()) return failure("cores");

  auto next = free.begin();
  for (const Task& task : demand.group().tasks) {
    const int cores = task.resources->cores.value_or(0);
    if (cores <= 0) continue;
    resources.tasks[task.name].cpu = {cores * shares_per_core_, {next, next + cores}};
    next += cores;
  }
  resources.peak_cpu_shares = demand.peak_cpu_shares(shares_per_core_);
  return {};
}

void NodeRoom::book(const AllocatedResources& resources, const AllocatedResources* inherited) {
  planned_.add(resources);
  if (inherited == nullptr) return;
  // The two never run together, so they need only as much as the larger.
  planned_.allocations -= 1;
  planned_.cpu_shares -= std::min(resources.peak_cpu_shares, inherited->peak_cpu_shares);
  planned_.memory_mb -= std::min(resources.peak_memory_mb, inherited->peak_memory_mb);
  planned_.disk_mb -= std::min(resources.shared.disk_mb, inherited->shared.disk_mb);
}

NodeRoom& ClusterRoom::on(const Node& node) {
  return rooms_.try_emplace(&node, node, state_.usage_of(node)).first->second;
}

const AllocatedResources* inheritance(const Allocation* previous, const Node& node) {
  const bool inherits =
      previous != nullptr && store::holds_resources(*previous) && previous->node_id == node.id;
  return inherits ? previous->allocated_resources.get() : nullptr;
}

}  // namespace berth::scheduler
