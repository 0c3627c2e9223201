#pragma once

#include "client/hooks.hpp"

namespace berth::client {

// Writes a dispatched job's payload to the task's `dispatch_payload` file, afresh for each start.
void write_payload(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

}  // namespace berth::client
