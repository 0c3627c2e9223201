#pragma once

#include <optional>

#include "docker/context.hpp"
#include "drivers/driver.hpp"

namespace berth::docker {

// As Driver::pull(). `holder` is a name for the hold on the image, unique on this agent.
std::optional<Subscription> pull_early(Context& context, std::string holder, const RawJson& config,
                                       const drivers::PullCallbacks& callbacks);

}  // namespace berth::docker
