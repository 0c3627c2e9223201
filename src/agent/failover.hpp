#pragma once

#include <memory>

#include "agent/surroundings.hpp"
#include "client/lease/peers.hpp"

// What failover needs of the world.
namespace berth::agent {

// With the agent's own certificate, where a peer's port has TLS.
std::unique_ptr<client::Peers> make_peers(const Surroundings& around);

// Empty if none is configured.
server::FenceCommand fence_command(const Surroundings& around);

}  // namespace berth::agent
