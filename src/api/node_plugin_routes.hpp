#pragma once

#include "api/router.hpp"
#include "client/plugin_host.hpp"

namespace berth::api {

// The call of "protocol/plugin_calls.hpp". It is for the link to the server, never for a listener.
Routes node_plugin_routes(const client::PluginHost& plugins);

}  // namespace berth::api
