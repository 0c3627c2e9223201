#pragma once

#include <string>

#include "acl/caller.hpp"
#include "model/allocation.hpp"
#include "model/job.hpp"

// What ACLs make of jobs and their tasks.
namespace berth::acl {

// For its volumes, its plugins and its node pool. The job need not have its defaults yet.
Needs needs_to_run(const Job& job, const std::string& namespace_);

// Whether a command in that task would run among the node's own files.
bool runs_unconfined(const Allocation& alloc, std::string_view task);

// The children of a periodic or parameterized job act as that job.
JobAcl workload_of(const Allocation& alloc, std::string_view task);

bool is_attached_to(const AclPolicy& policy, const JobAcl& workload);

}  // namespace berth::acl
