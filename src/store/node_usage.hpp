#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "model/allocated_resources.hpp"
#include "model/allocation.hpp"

namespace berth::store {

// What allocations hold on one node. Kept up to date as they change, so that the cost of a
// placement does not grow with their number.
struct NodeUsage {
  int allocations = 0;
  int64_t cpu_shares = 0;
  int64_t memory_mb = 0;
  int64_t disk_mb = 0;
  std::map<int, int> cores;                          // Core -> holders.
  std::map<std::pair<int, std::string>, int> ports;  // (Port, address) -> holders.
  std::map<std::string, int> writers;                // Host volume's name -> grants to write.
  std::map<std::string, int> sole_writers;           // Those among them that admit no other.

  void add(const AllocatedResources& resources) { adjust(resources, 1); }
  void remove(const AllocatedResources& resources) { adjust(resources, -1); }
  bool operator==(const NodeUsage&) const = default;

 private:
  void adjust(const AllocatedResources& resources, int sign);
};

// Until its processes are gone, not merely until it is told to stop: a port or a core is busy for
// that long. Only its own replacement, which the client starts after it has ended, may count on them.
inline bool holds_resources(const Allocation& alloc) {
  return !has_ended(alloc);
}

}  // namespace berth::store
