#pragma once

#include <string>

#include "model/requests.hpp"
#include "protocol/messages.hpp"
#include "server/edit.hpp"

namespace berth::server {

// Takes in what a node says of one allocation. A node can speak only for its own.
void apply_report(Edit& edit, const std::string& node_id, protocol::AllocReport report);

// Has the allocation stopped and replaced.
AllocStopReply stop_allocation(Edit& edit, const Allocation& alloc, bool no_shutdown_delay);

// Records a verdict and, if the rollout has more to place, has it go on.
void set_health(Edit& edit, Allocation& alloc, bool healthy);

}  // namespace berth::server
