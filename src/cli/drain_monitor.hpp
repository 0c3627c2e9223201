#pragma once

#include <string>

#include "cli/session.hpp"

namespace berth::cli {

// Reports what becomes of the node's allocations and what its drain waits for. exit_success once the drain is
// complete, and exit_failure if it is cancelled.
Result<int> monitor_drain(Session& session, const std::string& node_id);

}  // namespace berth::cli
