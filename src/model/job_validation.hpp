#pragma once

#include <cstddef>

#include "model/job.hpp"
#include "model/job_finding.hpp"

namespace berth {

inline constexpr int max_job_count = 50'000;  // The counts of all of a job's groups together.
inline constexpr size_t max_groups_per_job = 5'000;
inline constexpr size_t max_tasks_per_group = 500;
inline constexpr size_t max_job_name_bytes = 512;   // A job's ID and name, and a group's name.
inline constexpr size_t max_task_name_bytes = 200;  // Leaves room in a file name for ".stdout.N".
inline constexpr int max_job_priority = 32'766;     // A server's job_max_priority narrows this.
inline constexpr size_t max_job_findings = 100;     // Of each severity.

// Everything that is wrong with the job or worth a warning, its drivers' config and the fields that
// Berth does not act on included. The job must have been through apply_defaults().
JobFindings validate_job(const Job& job);

}  // namespace berth
