#pragma once

#include "api/router.hpp"
#include "peers/directory.hpp"

namespace berth::api {

// /v1/agent/{members,join,force-leave} and /v1/regions, which a server answers with or without a leader.
Routes member_routes(peers::Directory& servers);

// /v1/status, /v1/operator/raft and /v1/operator/autopilot/health.
Routes leadership_routes(peers::Directory& servers);

// For a stale read of those, which needs neither a leader nor a state.
Routes stale_leadership_routes(peers::Directory& servers);

}  // namespace berth::api
