#pragma once

#include <functional>
#include <memory>

#include "client/hooks.hpp"
#include "client/networks.hpp"

namespace berth::client {

// What the allocation, whose group must have a `network` block, asks for.
Result<NetworkRequest> network_request(const Allocation& alloc, const Variables& variables,
                                       const Settings& settings);

// Comes before the environment is built, which tells the task its address.
void join_network(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

}  // namespace berth::client
