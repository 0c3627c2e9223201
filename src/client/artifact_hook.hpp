#pragma once

#include <functional>
#include <memory>

#include "client/hooks.hpp"

namespace berth::client {

// Fetches the task's artifacts in order, each once in the allocation's life.
void fetch_artifacts(const std::shared_ptr<Preparation>& start, std::function<void(Status)> done);

}  // namespace berth::client
