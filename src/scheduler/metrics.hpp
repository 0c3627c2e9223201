#pragma once

#include <string_view>

#include "model/job.hpp"
#include "model/node.hpp"
#include "model/placement_metrics.hpp"

// Keeping the record of why nodes were passed over.
namespace berth::scheduler {

// Before any node has been looked at. Datacenters that the job names outright stand at zero.
PlacementMetrics blank_metrics(const Job& job);

// Counts the node, and says whether it takes work and is in the job's scope.
bool note_candidate(PlacementMetrics& metrics, const Job& job, const Node& node);

void note_filtered(PlacementMetrics& metrics, const Node& node, std::string_view constraint);
void note_exhausted(PlacementMetrics& metrics, const Node& node, std::string_view dimension);

}  // namespace berth::scheduler
