#pragma once

#include <vector>

#include "server/edit.hpp"

// The latest events of each CSI volume. They are stored with the changes that they tell of, a record each, so
// that an event costs one small write.
namespace berth::server {

// Last in a commit, when claims and attachments have settled.
void record_volume_history(Edit& edit);

// Oldest first.
std::vector<Ref<VolumeEvent>> history_of(const store::State& state, std::string_view namespace_,
                                         const VolumeId& id);

}  // namespace berth::server
