#pragma once

#include "model/requests.hpp"
#include "model/scaling_requests.hpp"
#include "server/edit.hpp"

namespace berth::server {

// Makes a version of the job with another count, if the request has one, and records the event.
Result<JobWriteReply> scale_job(Edit& edit, const Job& job, const ScalingRequest& request);

JobScaleStatus scale_status(const store::State& state, const Job& job);

}  // namespace berth::server
