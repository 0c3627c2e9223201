#include "store/node_usage.hpp"

namespace berth::store {
namespace {

template <class Holders>
void count(Holders& holders, const typename Holders::key_type& key, int sign) {
  if ((holders[key] += sign) == 0) holders.erase(key);
}

}  // namespace

void NodeUsage::adjust(const AllocatedResources& resources, int sign) {
  allocations += sign;
  cpu_shares += sign * resources.peak_cpu_shares;
  memory_mb += sign * resources.peak_memory_mb;
  disk_mb += sign * resources.shared.disk_mb;
  for (const PortMapping& port : resources.shared.ports) {
    count(ports, {port.value, port.host_ip}, sign);
  }
  for (const VolumeGrant& volume : resources.shared.volumes) {
    if (volume.writes) count(writers, volume.name, sign);
    if (volume.sole_writer) count(sole_writers, volume.name, sign);
  }
  for (const auto& [name, task] : resources.tasks) {
    for (const int core : task.cpu.reserved_cores) {
      count(cores, core, sign);
    }
    for (const NetworkResource& network : task.networks) {
      for (const Port& port : network.reserved_ports) {
        count(ports, {port.value, network.ip}, sign);
      }
      for (const Port& port : network.dynamic_ports) {
        count(ports, {port.value, network.ip}, sign);
      }
    }
  }
}

}  // namespace berth::store
