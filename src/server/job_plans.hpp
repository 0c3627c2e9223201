#pragma once

#include "model/job_finding.hpp"
#include "model/job_plan.hpp"
#include "model/requests.hpp"
#include "server/context.hpp"

namespace berth::server {

// Submits the prepared job and schedules it, in a change set that is never committed. `findings` are those
// of its preparation.
Result<JobPlanReply> plan_job(const Context& context, JobRegisterRequest request, JobFindings findings,
                              bool with_diff);

}  // namespace berth::server
