#pragma once

#include "api/router.hpp"
#include "client/client.hpp"
#include "runtime/executor.hpp"

namespace berth::api {

// The /v1/client routes, files included, as this node answers them. They never pass a request on.
Routes client_routes(client::Client& client, Executor& executor);

// The same routes, except that a request about another node or its allocations goes to the fallback.
Routes passing_on(Routes routes, const client::Client& client);

}  // namespace berth::api
