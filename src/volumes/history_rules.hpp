#pragma once

#include <vector>

#include "model/csi_claim.hpp"
#include "model/volume_event.hpp"

// What a change means for a volume's history. `before` is null for a new object, `after` for a removed one.
namespace berth::volumes {

inline constexpr size_t history_length = 100;
inline constexpr size_t longest_event_detail = 1024;

using Events = std::vector<VolumeEvent>;

Events events_of(const CsiVolume* before, const CsiVolume* after);
Events events_of(const CsiClaim* before, const CsiClaim* after);
Events events_of(const CsiAttachment* before, const CsiAttachment* after);

VolumeEvent event_about(const CsiClaim& claim, VolumeEventKind kind);

// What to store for `event`, given the history so far, oldest first: the event with the next serial, or an
// earlier one that it repeats. A `moved` that is no move gives nothing.
std::optional<VolumeEvent> entry_for(const std::vector<Ref<VolumeEvent>>& history, VolumeEvent event);

}  // namespace berth::volumes
