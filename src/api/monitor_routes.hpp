#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "api/log_feed.hpp"
#include "api/router.hpp"
#include "peers/directory.hpp"
#include "runtime/executor.hpp"

namespace berth::server {
class Server;
}

// /v1/agent/monitor, which streams an agent's log.
namespace berth::api {

// Lines that a reader has yet to take. Beyond it, they are counted and dropped.
inline constexpr size_t monitor_backlog_bytes = size_t{512} << 10;

// This agent's own log, whichever agent the request names.
Route own_monitor_route(LogFeed& feed, Executor& executor);

// For a server, which passes ?node_id on to that node, and ?server_id to that server.
Route server_monitor_route(Route own, server::Server& server, peers::Directory& directory);

// For the HTTP port: a request that names an agent goes to the router's fallback.
Route front_monitor_route(Route own);

}  // namespace berth::api
