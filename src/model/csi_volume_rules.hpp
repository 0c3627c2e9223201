#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "model/csi_volume.hpp"

// What the specification of a CSI volume may say, whatever the cluster holds.
namespace berth {

// Stands for a secret or for the mount flags. Submitted again, it leaves them as they are.
inline constexpr std::string_view redacted = "[REDACTED]";

// Only the fields that a user may set.
CsiVolume specification_of(const CsiVolume& volume);

// As it may be shown: with no secrets, and with its mount flags redacted.
CsiVolume for_display(CsiVolume volume);

// The volume must be whole: its defaults filled in, or merged with what is stored.
Status check_specification(const CsiVolume& volume);

Status check_snapshot_request(const std::string& name, const StringMap& parameters, const StringMap& secrets);

// The volume with this ID that a `volume` block's `create` asks for, but for its namespace and its name.
Result<CsiVolume> specification_for(const VolumeRequest& request, VolumeId id);

// Whether `place` has every segment of `wanted`. Keys match in any case.
bool lies_within(const CsiTopology& place, const CsiTopology& wanted);

// Those of `base`, and in their place those of `overrides`.
StringMap merged(const StringMap& base, StringMap overrides);

}  // namespace berth
