#pragma once

#include "api/router.hpp"
#include "server/server.hpp"

namespace berth::api {

// /v1/why: why something is stuck, and all that is.
Routes why_routes(server::Server& server);

}  // namespace berth::api
