#pragma once

#include <string>
#include <vector>

#include "model/volume_home.hpp"
#include "server/controller_calls.hpp"

// Some plugins have a controller on each node, which knows only that node's disks. Such an instance has its
// node's ID as the topology segment `berth.node`, and the IDs of its disks and snapshots begin with that ID
// and a dot.
namespace berth::server {

// The controller that a call is for.
struct Destination {
  std::string plugin_id;
  std::string node_id;  // Empty if any will do.
};

Result<Controller> controller_at(const ControllerCalls& calls, const Destination& destination,
                                 const std::string& unanswered_by);

// The nodes with such a controller. None for an ordinary plugin.
std::vector<Ref<Node>> local_controllers(const store::State& state, const std::string& plugin_id);

// For the disk or the snapshot that has this ID at the provider.
Destination destination_of(const store::State& state, const std::string& plugin_id, const std::string& id);
Destination destination_of(const store::State& state, const CsiVolume& volume);

// The nodes on which a new volume of such a plugin can be made, best first. Never empty.
Result<std::vector<Ref<Node>>> homes_for(const store::State& state, const CsiVolume& volume);

// Gives a volume of such a plugin a node, unless it has one that will do or that may already hold its disk.
Status settle_home(const store::State& state, CsiVolume& volume);

}  // namespace berth::server
