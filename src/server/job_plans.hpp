#pragma once

#include "model/job_plan.hpp"
#include "model/requests.hpp"
#include "server/context.hpp"

namespace berth::server {

// Submits the prepared job and schedules it, in a change set that is never committed. Warnings are up to
// the caller.
Result<JobPlanReply> plan_job(const Context& context, JobRegisterRequest request, bool with_diff);

}  // namespace berth::server
