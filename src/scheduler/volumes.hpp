#pragma once

#include <set>
#include <string>

#include "base/result.hpp"
#include "scheduler/holdings.hpp"
#include "store/state.hpp"

namespace berth::scheduler {

// What one allocation of a group asks of host volumes that its siblings do not.
struct VolumeSlot {
  int index = 0;
  StringMap claimed;               // By name, the ID of the volume to which it sticks.
  std::set<std::string> reserved;  // The IDs of volumes to which a sibling sticks.
};

// Whether the group's allocations differ in the host volumes that they can use.
bool has_volume_slots(const TaskGroup& group);

VolumeSlot volume_slot(const store::State& state, const Job& job, const TaskGroup& group, int index);

// Null unless the node has a volume of that name which the job's namespace may use.
const HostVolumeInfo* find_volume(const Node& node, const std::string& name, const std::string& namespace_);

// Fills in the grants' IDs. Fails if that would give a single-writer volume two writers.
Status assign_volumes(AllocatedResources& resources, const Node& node, const Holdings& holdings);

}  // namespace berth::scheduler
