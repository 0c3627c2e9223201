#pragma once

#include <functional>
#include <vector>

#include "client/supply/context.hpp"
#include "client/supply/template_state.hpp"

namespace berth::client {

// Finds where a task's templates go, reads their sources, and takes up the outputs that were written in this
// boot. One that cannot be rendered has a fault and no path. `done` runs later, unless the subscription ends.
Subscription load_templates(const SupplyContext& context,
                            std::function<void(std::vector<TemplateState>)> done);

}  // namespace berth::client
