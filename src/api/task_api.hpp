#pragma once

#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// Passes a request on to `agent` only if it bears a workload identity, or an ACL token, that `agent` finds
// valid. So the anonymous policy never applies.
Handler task_api(Executor& executor, Handler agent);

}  // namespace berth::api
