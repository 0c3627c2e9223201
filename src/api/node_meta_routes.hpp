#pragma once

#include <string>

#include "api/router.hpp"

namespace berth::client {
class Client;
}

namespace berth::api {

// As this node answers them.
Routes node_meta_routes(client::Client& client);

// The node that a /v1/client request is about, by ?node_id or else by the body's NodeID. "" for neither.
std::string node_id_of(const Call& call);

}  // namespace berth::api
