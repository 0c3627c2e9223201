#pragma once

#include "agent/server_role.hpp"
#include "agent/surroundings.hpp"
#include "api/metrics_routes.hpp"
#include "api/router.hpp"
#include "client/client.hpp"

namespace berth::agent {

// /v1/metrics as the `telemetry` block has it. A role that the agent lacks is null.
api::Routes telemetry_routes(const Surroundings& around, ServerRole* server, client::Client* client,
                             api::MetricsSource snapshots);

}  // namespace berth::agent
