#pragma once

#include <string>

#include "store/change_set.hpp"

// After a restore, a disk is in doubt until every node that could hold it has said whether it does, or has
// been fenced. Until then it is not granted, attached, detached or deleted.
namespace berth::server {

bool is_in_doubt(const store::State& state, const CsiVolume& volume);
bool is_in_doubt(const store::State& state, const CsiClaim& claim);
bool is_in_doubt(const store::State& state, const CsiAttachment& attachment);

// `state` is as the changes left it.
bool may_end_doubts(const store::State& state, const store::ChangeSet& changes);

// Why the volume is in doubt, with the commands that end the wait. Empty if it is not.
std::string roll_call_waits_for(const store::State& state, const CsiVolume& volume);

// Holds back a stored intent that would harm a user of whom the snapshot does not know.
Status check_intent_after_restore(const store::State& state, const CsiVolume& volume);

// Whether the volume can be used on a node in that place.
bool can_reach(const CsiTopology& place, const CsiVolume& volume);

}  // namespace berth::server
