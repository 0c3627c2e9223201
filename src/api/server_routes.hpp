#pragma once

#include "api/router.hpp"
#include "server/server.hpp"

namespace berth::api {

// Everything that a server answers. The /v1/client routes among them are passed on to the node
// concerned. An agent that is also a client can add its own for those first: they take precedence.
Routes server_routes(server::Server& server);

}  // namespace berth::api
