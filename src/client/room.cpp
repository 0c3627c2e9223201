#include "client/room.hpp"

#include <algorithm>
#include <set>

namespace berth::client {
namespace {

// What no two allocations can have at once.
struct Exclusives {
  explicit Exclusives(const AllocatedResources& resources) {
    for (const PortMapping& port : resources.shared.ports) {
      if (!port.ignore_collision) ports.insert(port.value);
    }
    for (const auto& [name, task] : resources.tasks) {
      cores.insert(task.cpu.reserved_cores.begin(), task.cpu.reserved_cores.end());
      for (const NetworkResource& network : task.networks) {
        add(network.reserved_ports);
        add(network.dynamic_ports);
      }
    }
  }

  void add(const List<Port>& more) {
    for (const Port& port : more) {
      if (!port.ignore_collision) ports.insert(port.value);
    }
  }

  bool overlaps(const Exclusives& other) const {
    return std::ranges::any_of(ports, [&](int port) { return other.ports.contains(port); }) ||
           std::ranges::any_of(cores, [&](int core) { return other.cores.contains(core); });
  }

  std::set<int> ports;
  std::set<int> cores;
};

}  // namespace

bool must_wait_for_room(const AllocatedResources& newcomer, const std::vector<Occupant>& occupants,
                        const Node& node) {
  if (std::ranges::none_of(occupants, &Occupant::is_leaving)) return false;
  const Exclusives needed(newcomer);
  int64_t cpu_shares = node.reserved_resources.cpu.cpu_shares + newcomer.peak_cpu_shares;
  int64_t memory_mb = node.reserved_resources.memory.memory_mb + newcomer.peak_memory_mb;
  for (const Occupant& occupant : occupants) {
    if (occupant.is_leaving && needed.overlaps(Exclusives(*occupant.resources))) return true;
    cpu_shares += occupant.resources->peak_cpu_shares;
    memory_mb += occupant.resources->peak_memory_mb;
  }
  return cpu_shares > node.node_resources.cpu.cpu_shares || memory_mb > node.node_resources.memory.memory_mb;
}

}  // namespace berth::client
