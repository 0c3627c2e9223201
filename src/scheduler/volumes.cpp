#include "scheduler/volumes.hpp"

#include <algorithm>

namespace berth::scheduler {

bool has_volume_slots(const TaskGroup& group) {
  return std::ranges::any_of(group.volumes, [](const auto& entry) {
    const VolumeRequest& request = entry.second;
    return request.type == "host" && (request.per_alloc || request.sticky);
  });
}

VolumeSlot volume_slot(const store::State& state, const Job& job, const TaskGroup& group, int index) {
  VolumeSlot slot{.index = index};
  for (const Ref<HostVolumeClaim>& claim : state.claims_by_job().of(store::job_key(job))) {
    if (claim->task_group_name != group.name) continue;
    if (claim->alloc_index == index) {
      slot.claimed[claim->volume_name] = claim->volume_id;
    } else if (claim->alloc_index < *group.count) {
      slot.reserved.insert(claim->volume_id);
    }
  }
  return slot;
}

const HostVolumeInfo* find_volume(const Node& node, const std::string& name, const std::string& namespace_) {
  const auto found = node.host_volumes.find(name);
  if (found == node.host_volumes.end()) return nullptr;
  return found->second.id.empty() || found->second.namespace_ == namespace_ ? &found->second : nullptr;
}

Status assign_volumes(AllocatedResources& resources, const Node& node, const Holdings& holdings) {
  for (VolumeGrant& grant : resources.shared.volumes) {
    const auto volume = node.host_volumes.find(grant.name);
    if (volume == node.host_volumes.end()) return failure("missing host volume {}", quote(grant.name));
    grant.id = volume->second.id;
    if (grant.sole_writer ? holdings.has_writer(grant.name)
                          : grant.writes && holdings.has_sole_writer(grant.name)) {
      return failure("host volume {} allows one writer, and another allocation writes to it",
                     quote(grant.name));
    }
  }
  return {};
}

}  // namespace berth::scheduler
