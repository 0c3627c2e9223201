#pragma once

#include <functional>
#include <vector>

#include "server/server.hpp"
#include "why/why.hpp"

namespace berth::api {

// Puts the findings' first few questions to their nodes, and adds the answers as detail. `done` runs once: at
// once if there is nothing to ask, and without the answers that take more than two seconds.
void ask_nodes(server::Server& server, const std::vector<why::Finding>& findings,
               std::function<void(const std::vector<Explanation>&)> done);

}  // namespace berth::api
