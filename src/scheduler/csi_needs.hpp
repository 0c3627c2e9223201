#pragma once

#include <span>
#include <string>
#include <vector>

#include "scheduler/feasibility.hpp"
#include "store/state.hpp"

// What `volume` blocks of type csi ask of their volumes and of a node. Who else holds a volume is not looked
// at: an allocation is placed all the same, and waits for its turn.
namespace berth::scheduler {

bool uses_csi(const TaskGroup& group);

// Whether the group's allocations differ in their CSI volumes.
bool has_csi_volume_per_alloc(const TaskGroup& group);

// Whether one of its tasks is that plugin, in the node role or as a monolith.
bool runs_node_plugin(const TaskGroup& group, const std::string& plugin_id);

// Whether a volume that was made for one use may be put to the other, which asks for no more.
bool allows(const VolumeCapability& offered, const VolumeRequest& request);

// Whether the node has all segments of one of the topologies, or there are none.
bool is_reachable(std::span<const CsiTopology> topologies, const CsiNodeInfo& node);

// One block whose volume can be used, with the words for each way in which a node may not do.
struct CsiNeed {
  const VolumeRequest* request = nullptr;
  Ref<CsiVolume> volume;
  std::string disk;  // Its disk_key().
  std::string when_plugin_absent;
  std::string when_plugin_unhealthy;
  std::string when_unreachable;
  std::string when_node_full;
  std::string when_used_elsewhere;
};

// Those of one allocation. Its objections last as long as it does.
class CsiNeeds {
 public:
  CsiNeeds(const store::State& state, const Job& job, const TaskGroup& group, int alloc_index);

  std::span<const CsiNeed> all() const { return needs_; }

  // What is wrong with a volume itself, and rules out every node.
  Objection to_any_node() const;

  // That, or what the node's plugins lack. It binds no allocation that already runs.
  Objection to_starting_on(const Node& node) const;

 private:
  std::vector<CsiNeed> needs_;
  std::string flaw_;
};

}  // namespace berth::scheduler
