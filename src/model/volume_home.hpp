#pragma once

#include <string>
#include <string_view>

#include "model/csi_volume.hpp"

// A volume whose disk lies on one node has that node for its home.
namespace berth {

// The topology segment whose value is a node's ID.
inline constexpr std::string_view node_segment = "berth.node";

// Empty if it names none.
std::string node_in(const CsiTopology& topology);

// The node that holds the volume's disk, or is to. Empty if it is tied to none.
std::string home_of(const CsiVolume& volume);
void set_home(CsiVolume& volume, const std::string& node_id);

}  // namespace berth
