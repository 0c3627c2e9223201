#pragma once

#include <set>
#include <vector>

#include "model/allocation.hpp"
#include "model/node.hpp"

namespace berth::client {

// Works out which cores are left for the tasks that have reserved none.
class SharedCores {
 public:
  explicit SharedCores(const Node& node) {
    const NodeCpu& cpu = node.node_resources.cpu;
    free_.insert(cpu.reservable_cpu_cores.begin(), cpu.reservable_cpu_cores.end());
    take(node.reserved_resources.cpu.reserved_cpu_cores);
    must_move_ = std::ssize(free_) < cpu.total_cpu_cores;
  }

  // One that has ended holds no cores, but tasks may still have to move back to those that it held.
  void count(const Allocation& alloc, bool has_ended) {
    if (!alloc.allocated_resources) return;
    for (const auto& [name, task] : alloc.allocated_resources->tasks) {
      must_move_ = must_move_ || !task.cpu.reserved_cores.empty();
      if (!has_ended) take(task.cpu.reserved_cores);
    }
  }

  // Empty if tasks may stay where they are, or have nowhere to go.
  std::vector<int> result() const {
    return must_move_ ? std::vector<int>(free_.begin(), free_.end()) : std::vector<int>();
  }

 private:
  void take(const List<int>& cores) {
    for (const int core : cores) {
      free_.erase(core);
    }
  }

  std::set<int> free_;
  bool must_move_ = false;
};

}  // namespace berth::client
