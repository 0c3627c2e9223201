#pragma once

#include "runtime/exchange.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// Passes a request on to `agent` only if it bears a workload identity that `agent` finds valid.
Handler task_api(Executor& executor, Handler agent);

}  // namespace berth::api
