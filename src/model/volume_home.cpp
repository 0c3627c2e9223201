#include "model/volume_home.hpp"

namespace berth {

std::string node_in(const CsiTopology& topology) {
  const auto segment = topology.segments.find(node_segment);
  return segment == topology.segments.end() ? "" : segment->second;
}

std::string home_of(const CsiVolume& volume) {
  return volume.topologies.size() == 1 ? node_in(volume.topologies.front()) : "";
}

void set_home(CsiVolume& volume, const std::string& node_id) {
  volume.topologies = {CsiTopology{.segments = {{std::string(node_segment), node_id}}}};
}

}  // namespace berth
