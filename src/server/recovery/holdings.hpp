#pragma once

#include <optional>
#include <string>

#include "protocol/holdings.hpp"
#include "server/edit.hpp"

namespace berth::server {

// Brings the records of a registered node in line with what it says it holds from before the latest restore,
// and ends the wait for it. Only for the first hello on a link, when no grant can be on its way to the node.
void take_holdings(Edit& edit, const std::string& node_id, const std::optional<protocol::Holdings>& holdings);

}  // namespace berth::server
