#pragma once

#include <functional>
#include <string>

#include "server/edit.hpp"
#include "server/failover/lease_records.hpp"

// Taking volumes from a node that is known to have stopped using them, mostly on an operator's word.
//
// `node` is an ID, a name or the start of an ID, also of a node whose record is gone. Each returns a sentence
// for the operator.
namespace berth::server {

using ClaimFilter = std::function<bool(const store::State&, const CsiClaim&)>;

// Revokes those of the node's claims that `is_meant` accepts, and returns the number of their disks.
size_t fence_claims(Edit& edit, const std::string& node_id, const std::string& node_name, FenceMeans means,
                    const ClaimFilter& is_meant);

// The machine is off. Refused while the node is up and `is_connected` says that its agent has a link to this
// server.
Result<std::string> fence_node(Edit& edit, const std::string& node,
                               const std::function<bool(const std::string& node_id)>& is_connected);

// The same for one volume, on a node that is down. A node that is up lets go by itself. With `force`, the
// operator has seen to a step that keeps failing: an unmount is no longer waited for, and a detach is
// forgotten.
Result<std::string> detach_volume(Edit& edit, const CsiVolume& volume, const std::string& node, bool force);

}  // namespace berth::server
