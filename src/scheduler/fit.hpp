#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>

#include "base/random.hpp"
#include "base/result.hpp"
#include "scheduler/csi_room.hpp"
#include "scheduler/demand.hpp"
#include "scheduler/feasibility.hpp"
#include "scheduler/holdings.hpp"
#include "store/state.hpp"

namespace berth::scheduler {

// The parts of a node's CPU and memory that are free, each from 0 to 1.
struct Headroom {
  double cpu = 0;
  double memory = 0;
};

// The room on one node: what it offers, less what is stored and what the plan so far adds.
//
// `inherited` is what the allocation being replaced holds on this node, or null. The client starts a
// replacement only once its predecessor has ended, so the two can count on the same resources.
// `vacated` is what others hold that it will likewise wait for, such as those that it evicts.
class NodeRoom {
 public:
  struct Amounts {
    int64_t cpu_shares = 0;
    int64_t memory_mb = 0;
    int64_t disk_mb = 0;
  };

  static const store::NodeUsage nothing;

  NodeRoom(const Node& node, const store::NodeUsage& stored);

  const Node& node() const { return node_; }

  // The quick first half of fit(): amounts only, without choosing ports and cores.
  Objection shortage(const Demand& demand, const AllocatedResources* inherited,
                     const store::NodeUsage& vacated = nothing) const;

  // Negative where it is short.
  Amounts free_after(const Demand& demand, const AllocatedResources* inherited,
                     const store::NodeUsage& vacated = nothing) const;
  Headroom headroom_after(const Demand& demand, const AllocatedResources* inherited) const;

  // The one fit check: what the allocation would get, or an error whose message is a key for
  // PlacementMetrics::dimension_exhausted.
  Result<Ref<AllocatedResources>> fit(const Demand& demand, const AllocatedResources* inherited,
                                      const store::NodeUsage& vacated, Random& random) const;

  // Sets aside what fit() gives. What is vacated stays counted too, until it has really ended.
  Result<Ref<AllocatedResources>> claim(const Demand& demand, const AllocatedResources* inherited,
                                        Random& random, const store::NodeUsage& vacated = nothing);

 private:
  Status assign_cores(AllocatedResources& resources, const Demand& demand, const Holdings& holdings) const;
  void book(const AllocatedResources& resources, const AllocatedResources* inherited);

  const Node& node_;
  const store::NodeUsage& stored_;
  store::NodeUsage planned_;
  int64_t shares_per_core_;
  Amounts capacity_;
};

// The room on each node that one evaluation has looked at.
class ClusterRoom {
 public:
  ClusterRoom(const store::State& state, CsiRoom::IsStopping is_stopping)
      : state_(state), csi_(state, std::move(is_stopping)) {}

  // The reference stays valid.
  NodeRoom& on(const Node& node);

  CsiRoom& csi() { return csi_; }

 private:
  const store::State& state_;
  std::unordered_map<const Node*, NodeRoom> rooms_;
  CsiRoom csi_;
};

// What a replacement for `previous`, which may be null, can count on if it goes to `node`.
const AllocatedResources* inheritance(const Allocation* previous, const Node& node);

}  // namespace berth::scheduler
