#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "model/host_volume.hpp"
#include "model/volume_request.hpp"

// What a volume's specification may say, and what a `volume` block asks of a host volume.
namespace berth {

// The body of a create or a register, and of its reply.
struct HostVolumeMessage {
  std::optional<HostVolume> volume;
  std::string warnings;
};
BOOST_DESCRIBE_STRUCT(HostVolumeMessage, (), (volume, warnings))

// The node attribute that holds the plugin's version.
std::string volume_plugin_attribute(std::string_view plugin);

// Fills in the capabilities' defaults, and checks what needs no knowledge of the cluster.
Status complete_specification(HostVolume& volume);

// What the allocation with this index would hold, but for the volume's ID.
VolumeGrant grant_for(const std::string& label, const VolumeRequest& request, int alloc_index);

VolumeCapability capability_for(const VolumeRequest& request);

// A reader that names no access mode can use a volume of any.
bool satisfies(std::span<const VolumeCapability> offered, const VolumeRequest& request);

}  // namespace berth
