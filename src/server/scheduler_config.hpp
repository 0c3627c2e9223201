#pragma once

#include <cstdint>
#include <optional>

#include "model/job_finding.hpp"
#include "server/edit.hpp"

namespace berth::server {

const SchedulerConfig& scheduler_config(const store::State& state);

// Stores the agent's defaults, if the cluster has no configuration yet.
void seed_scheduler_config(Edit& edit);

// False, with nothing changed, if the stored one's modify index is not `expected_index`.
bool set_scheduler_config(Edit& edit, SchedulerConfig config, std::optional<uint64_t> expected_index);

// For the requests that submit, revert, scale or dispatch a job.
Status accepts_jobs(const store::State& state);

void warn_of_memory_max(const store::State& state, const Job& job, JobFindings& findings);

}  // namespace berth::server
