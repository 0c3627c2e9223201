#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/session.hpp"
#include "jobspec/job_file.hpp"
#include "model/requests.hpp"

// Reading the job file of a command that takes one.
namespace berth::cli {

// The flags that read_job_input() acts on, followed by `more`.
std::vector<Flag> job_input_flags(std::vector<Flag> more = {});

struct JobInput {
  jobspec::JobFile file;
  JobSubmission submission;
};

// An Error means that a file could not be read. Faults within the files are in `file.diagnostics`.
Result<JobInput> read_job_input(Session& session);

// What can be found out about a job without a server.
JobFindings check_locally(const Job& written);

// The items of a reply's `Warnings` that are not among `known`.
std::vector<std::string> new_warnings(std::string_view warnings, std::span<const JobFinding> known);

}  // namespace berth::cli
