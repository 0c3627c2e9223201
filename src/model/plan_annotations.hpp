#pragma once

#include "model/desired_updates.hpp"
#include "model/job_diff.hpp"

namespace berth {

// Writes into the diff of these two versions what each change would do to the allocations.
void annotate(JobDiff& diff, const Job* before, const Job& after, const Map<DesiredUpdates>& updates);

}  // namespace berth
