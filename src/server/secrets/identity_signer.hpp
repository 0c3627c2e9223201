#pragma once

#include "server/secrets/keyring.hpp"
#include "server/sessions.hpp"

namespace berth::server {

// Answers a node's own requests for its tasks' identities, and gives all other requests to `otherwise`.
NodeHandler signing_identities(const Context& context, Keyring& keyring, Handler otherwise);

}  // namespace berth::server
