#pragma once

#include <span>
#include <string>

#include "cli/layout.hpp"
#include "model/job.hpp"
#include "model/job_summary.hpp"

// How periodic and parameterized jobs and their children are shown.
namespace berth::cli {

// As in "2026-03-01T03:00:00Z (2h5m from now)", or why there is none.
std::string next_launch(const Job& job, Timestamp now);

// What `job status` adds to the facts of a parent, a child or a job that waits.
Pairs launch_facts(const Job& job, Timestamp now);

// A parent's inputs, the counts of its children, and each of them with its place in the queue.
Report children_report(const Job& parent, const ChildrenSummary& counts, std::span<const JobStub> children);

}  // namespace berth::cli
