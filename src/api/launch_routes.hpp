#pragma once

#include "api/router.hpp"
#include "server/context.hpp"

namespace berth::api {

// Dispatching, forced launches, and what a job waits for.
Routes launch_routes(const server::Context& context);

}  // namespace berth::api
