#pragma once

#include <string>
#include <vector>

#include "model/job_finding.hpp"
#include "model/requests.hpp"
#include "server/edit.hpp"

namespace berth::server {

// The request must hold a job. Fills in its defaults and finds what is wrong with it, apart from what depends
// on the state. `namespace_`, if given, overrides the job's own. Pure, so any thread may call it.
JobFindings prepare_job(JobRegisterRequest& request, const std::string& namespace_, const Settings& settings);

// For what the cluster, as it is, will make of the job otherwise than its author may think.
void warn_of_cluster(const store::State& state, const Job& job, JobFindings& findings);

// The request's job must have been prepared without errors.
Result<JobWriteReply> register_job(Edit& edit, JobRegisterRequest request,
                                   Trigger trigger = Trigger::job_register);

struct StopOptions {
  bool purge = false;
  bool no_shutdown_delay = false;
  int64_t eval_priority = 0;
};

Result<JobWriteReply> stop_job(Edit& edit, const Job& job, const StopOptions& options);
Result<JobWriteReply> evaluate_job(Edit& edit, const Job& job, bool force_reschedule);

// Makes `spec` the job's newest version. Its evaluation is up to the caller.
Ref<Job> add_version(Edit& edit, Job spec, Ref<JobSubmission> submission);

// Submits an earlier version again. With `expected_current`, only if the job is still at that one.
Result<JobWriteReply> revert_job(Edit& edit, const Job& job, uint64_t number,
                                 std::optional<uint64_t> expected_current);

Result<JobWriteReply> set_stability(Edit& edit, const Job& job, uint64_t number, bool stable);

// The versions that users see, newest first: the latest few, the latest stable one however old, and
// those with a tag.
std::vector<Ref<store::JobVersion>> history_of(const store::State& state, const Job& job,
                                               const Settings& settings);

Result<Ref<store::JobVersion>> find_version(const store::State& state, const Job& job, uint64_t number,
                                            const Settings& settings);

// Removes the versions under this key that are neither in the history nor run by an allocation.
void prune_versions(Edit& edit, const std::string& job_key);

// Removes the job and its summary. Its allocations and evaluations stay until they are collected.
void remove_job(Edit& edit, const Job& job);

}  // namespace berth::server
