#pragma once

#include "model/csi_claim.hpp"

// What the access modes allow to exist at the same time.
namespace berth::volumes {

bool is_multi_node(const VolumeCapability& capability);

// Whether several allocations can have the disk in this mode.
bool is_shareable(const VolumeCapability& capability);

// Whether two claims on one disk must not be held together.
bool conflict(const CsiClaim& one, const CsiClaim& other);

// Whether the claim can be mounted from this attachment of its node.
bool serves(const CsiAttachment& attachment, const CsiClaim& claim);

// Whether the disk is to be attached read-only for it. Not in a mode in which a writer may join it on its
// node.
bool attaches_read_only(const CsiClaim& claim);

// The volume's, with what a job's `volume` block sets in their place.
std::optional<CsiMountOptions> merge_options(const std::optional<CsiMountOptions>& of_volume,
                                             const std::optional<CsiMountOptions>& of_job);

}  // namespace berth::volumes
