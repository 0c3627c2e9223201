#pragma once

#include <string>
#include <vector>

#include "model/placement_metrics.hpp"

namespace berth {

// Why a placement went nowhere: one line for each cause, and at least one.
std::vector<std::string> why_unplaced(const PlacementMetrics& metrics);

}  // namespace berth
