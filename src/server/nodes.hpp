#pragma once

#include <string>

#include "model/drain_request.hpp"
#include "model/requests.hpp"
#include "server/edit.hpp"

namespace berth::server {

// Records what a client says of its node, and marks the node ready. If nothing is new, nothing changes.
Status register_node(Edit& edit, Node described);

void mark_node_down(Edit& edit, const Node& node);

void add_storage_event(Edit& edit, const Node& node, std::string message);

// Down or, if one of its allocations has a `lost_after`, disconnected until down_time().
void mark_node_silent(Edit& edit, const Node& node);
Timestamp down_time(const store::State& state, const Node& disconnected);
NodeWriteReply evaluate_node(Edit& edit, const Node& node);

// A draining node cannot be made eligible.
Result<NodeWriteReply> set_eligibility(Edit& edit, const Node& node, Eligibility eligibility);

// Starts, changes or cancels a drain. The Drainer does the rest.
Result<NodeWriteReply> update_drain(Edit& edit, const Node& node, const DrainRequest& request);
// The node stays ineligible.
void complete_drain(Edit& edit, const Node& node);

// Forgets the node; its allocations become lost. A client that still lives registers again.
NodeWriteReply purge_node(Edit& edit, const Node& node);

}  // namespace berth::server
