#pragma once

#include "agent/surroundings.hpp"
#include "api/router.hpp"
#include "client/client.hpp"
#include "server/server.hpp"

namespace berth::agent {

// /v1/metrics as the `telemetry` block has it. A role that the agent lacks is null.
api::Routes telemetry_routes(const Surroundings& around, server::Server* server, client::Client* client);

}  // namespace berth::agent
