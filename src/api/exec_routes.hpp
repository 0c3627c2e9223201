#pragma once

#include "api/router.hpp"
#include "client/client.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// /v1/client/allocation/{id}/exec, which runs ?command or the task's ?action.
// `allowed` is false on a node with disable_remote_exec.
Routes exec_routes(const client::Client& client, Executor& executor, bool allowed);

}  // namespace berth::api
