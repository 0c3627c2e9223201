#pragma once

#include "server/edit.hpp"
#include "server/host_volumes.hpp"
#include "store/state.hpp"

// What a specification may change of a CSI volume that is already stored.
namespace berth::server {

// The stored volume with what `spec` names in place, but for the external ID.
Result<CsiVolume> revise(const CsiVolume& stored, const CsiVolume& spec, VolumeOrigin origin);

// Refuses what would change the volume under its users.
Status check_against_use(const store::State& state, const CsiVolume& stored, const CsiVolume& revised);

// If `revised` asks for more than the disk has, gives it the intent to grow, or leaves that to its nodes.
Status plan_growth(const store::State& state, const CsiPlugin& plugin, const CsiVolume& stored,
                   CsiVolume& revised);

// Tells the other volumes that name the disk of its new size.
void share_capacity(Edit& edit, const CsiVolume& grown);

}  // namespace berth::server
