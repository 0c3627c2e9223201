#pragma once

#include <optional>
#include <string>

#include "server/edit.hpp"

// The changes to a stored lease that are part of another change.
namespace berth::server {

enum class FenceMeans : uint8_t { time, command, word };

// The stored one, or a first one without terms.
NodeLease lease_of(const Edit& edit, const std::string& node_id, const std::string& node_name);

// Stores it, unless it is stored like that.
void put_lease(Edit& edit, NodeLease lease);

// For each hello. A client that no longer keeps leases has taken its promise back.
void reopen_lease(Edit& edit, const std::string& node_id, bool keeps_leases);

// Ends the epoch, counts the fence and adds an event to the node.
void note_fence(Edit& edit, const std::string& node_id, const std::string& node_name, FenceMeans means,
                size_t disks);

// The latest terms, if there are any.
std::optional<LeaseOffer> offer_in(const Ref<NodeLease>& lease);

}  // namespace berth::server
