#include "client/lease/lease_hook.hpp"

#include "client/lease/lease_keeper.hpp"
#include "client/mounts.hpp"

namespace berth::client {

Status attach_leash(Preparation& start) {
  const std::string& alloc_id = start.alloc->id;
  if (!start.surroundings.lease.watches(alloc_id)) return {};
  Result<std::string> path = start.surroundings.lease.file_for_start(alloc_id);
  if (!path) return path.error().within("cannot tie the task to the node's lease");
  drivers::Leash& leash = start.launch.leash;
  leash.lease_path = *std::move(path);
  for (const auto& [label, request] : group_of(*start.alloc).volumes) {
    std::string mount = start.surroundings.mounts.path_of(alloc_id, label);
    if (!mount.empty() && !request.read_only) leash.volumes.push_back(std::move(mount));
  }
  return {};
}

}  // namespace berth::client
