#pragma once

#include <memory>

#include "api/access/authority.hpp"
#include "server/server.hpp"

namespace berth::api {

// Goes by the state as it is, so a change takes effect with the next request.
std::shared_ptr<Authority> server_authority(server::Server& server);

}  // namespace berth::api
