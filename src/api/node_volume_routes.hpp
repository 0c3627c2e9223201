#pragma once

#include "api/router.hpp"
#include "client/client.hpp"
#include "client/host_volumes.hpp"

namespace berth::api {

// The calls of "protocol/volume_calls.hpp". They are for the link to the server, never for a listener.
Routes node_volume_routes(const client::Client& client, client::HostVolumes& volumes);

}  // namespace berth::api
