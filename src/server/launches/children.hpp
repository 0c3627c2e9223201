#pragma once

#include <string>

#include "model/dispatch.hpp"
#include "server/edit.hpp"

// The jobs that periodic and parameterized jobs launch.
namespace berth::server {

// While the child of an earlier dispatch with this token is there, that one is the answer.
Result<DispatchReply> dispatch_job(Edit& edit, const Job& parent, DispatchRequest request,
                                   const std::string& idempotency_token);

// The child for the launch that was due at `time`.
Result<DispatchReply> launch_periodic_child(Edit& edit, const Job& parent, Timestamp time);

// A launch beside the schedule, which prohibit_overlap does not hold back.
Result<DispatchReply> force_launch(Edit& edit, const Job& parent);

// For a submitted job: a parent stays a parent and a child a child, and only a launch makes a child.
// `existing` may be null.
Status keep_lineage(const Ref<Job>& existing, Job& submitted);

// Whether the job is over for good once it is dead. A sysbatch job of its own wakes when a node joins.
bool stays_dead(const Job& job);

}  // namespace berth::server
