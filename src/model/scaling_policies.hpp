#pragma once

#include <vector>

#include "model/job.hpp"

// Scaling policies have no table: they are read from the jobs that hold them.
namespace berth {

// Gives the policies of a stored version their IDs and indexes. An ID follows from the policy's type and
// target and from the job's creation, so it lasts through all versions.
void identify_scaling_policies(Job& job);

// As an autoscaler is to see them. Those of a stopped job are disabled, and a launched child has none.
std::vector<ScalingPolicy> scaling_policies_of(const Job& job);

}  // namespace berth
