#pragma once

#include <functional>
#include <string>

#include "server/edit.hpp"

// An operator's word that a node has stopped using its volumes. Nothing else takes a volume from a silent
// node.
//
// `node` is an ID, a name or the start of an ID, also of a node whose record is gone. Each returns a sentence
// for the operator.
namespace berth::server {

// The machine is off. Refused while the node is up and `is_connected` says that its agent has a link to this
// server.
Result<std::string> fence_node(Edit& edit, const std::string& node,
                               const std::function<bool(const std::string& node_id)>& is_connected);

// The same for one volume, on a node that is down. A node that is up lets go by itself. With `force`, the
// operator has seen to a step that keeps failing: an unmount is no longer waited for, and a detach is
// forgotten.
Result<std::string> detach_volume(Edit& edit, const CsiVolume& volume, const std::string& node, bool force);

}  // namespace berth::server
