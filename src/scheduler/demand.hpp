#pragma once

#include <array>
#include <cstdint>

#include "model/allocated_resources.hpp"
#include "model/job.hpp"
#include "model/scheduler_config.hpp"

namespace berth::scheduler {

// What one allocation of a group needs from its node.
class Demand {
 public:
  Demand(const Job& job, const TaskGroup& group, const SchedulerConfig& config, int alloc_index = 0);

  const Job& job() const { return job_; }
  const TaskGroup& group() const { return group_; }

  // All but the ports, cores and volumes' IDs. Without those, all allocations share this one.
  const Ref<AllocatedResources>& outline() const { return outline_; }
  bool differs_by_node() const { return has_networks_ || cores_ > 0 || !outline_->shared.volumes.empty(); }

  int64_t cores() const { return cores_; }
  int64_t peak_cpu_shares(int64_t shares_per_core) const;

 private:
  struct Load {
    int64_t cpu_shares = 0;
    int64_t cores = 0;
    int64_t memory_mb = 0;
  };

  const Job& job_;
  const TaskGroup& group_;
  std::array<Load, 3> phases_;  // Before, during and after the main tasks.
  int64_t cores_ = 0;
  bool has_networks_ = false;
  Ref<AllocatedResources> outline_;
};

}  // namespace berth::scheduler
