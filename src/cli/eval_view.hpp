#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/allocation.hpp"
#include "model/evaluation.hpp"

namespace berth::cli {

std::string evaluation_table(std::span<const Evaluation> evals, const View& view);

// "true", "false", or a note that it is too early to say.
std::string placement_verdict(const Evaluation& eval);

// Why nothing could be placed: one line for each cause, starting with "  * ".
std::string explain_placement(const PlacementMetrics& metrics);

// Each group that could not be placed, with its causes.
std::string placement_failures(const Evaluation& eval);

// Whether each group that could not be placed has a CSI volume that is being created, so far without an
// error.
bool awaits_new_volumes(const Evaluation& eval);

Report evaluation_report(const Evaluation& eval, std::span<const Evaluation> related,
                         std::span<const AllocationStub> placed, const View& view);

}  // namespace berth::cli
