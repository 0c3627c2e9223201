#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "server/edit.hpp"

// The rules for dynamic host volumes. VolumeOperations carries them out on the nodes.
namespace berth::server {

enum class VolumeOrigin : uint8_t { created, registered };

// The volume as its node is to have it: checked, and placed or merged with the one whose ID it gives.
// A new one has no ID yet.
Result<HostVolume> admit_volume(const Context& context, HostVolume wanted, VolumeOrigin origin);

Result<Ref<HostVolume>> find_host_volume(const store::State& state, const std::string& id,
                                         const std::string& namespace_);

// The allocations that hold it and have not ended.
std::vector<Ref<Allocation>> users_of(const store::State& state, const HostVolume& volume);

// The slot is then free to take any volume.
void release_claim(Edit& edit, const Ref<HostVolumeClaim>& claim);

// Adds what follows from the changes so far: the volumes' states, those that each node offers, and claims.
void settle_volumes(Edit& edit);

}  // namespace berth::server
