#pragma once

#include "base/random.hpp"
#include "base/result.hpp"
#include "model/allocated_resources.hpp"
#include "model/job.hpp"
#include "model/node.hpp"
#include "scheduler/holdings.hpp"

namespace berth::scheduler {

// Gives an address and a number to every port in the networks of `resources`, the group's and the
// tasks'. The error's message is a key for PlacementMetrics::dimension_exhausted.
Status assign_ports(AllocatedResources& resources, const Job& job, const Node& node, const Holdings& holdings,
                    Random& random);

}  // namespace berth::scheduler
