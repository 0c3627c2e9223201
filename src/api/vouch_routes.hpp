#pragma once

#include "api/router.hpp"
#include "client/client.hpp"

namespace berth::api {

// For other clients. It needs no token, since each request bears its own proof, and it is never passed on.
Route vouch_route(client::Client& client);

}  // namespace berth::api
