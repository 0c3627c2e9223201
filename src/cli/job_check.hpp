#pragma once

#include <optional>
#include <string_view>

#include "cli/job_input.hpp"

// What the commands that send a job file to an agent do first.
namespace berth::cli {

// A job that passed the local checks. Its warnings have been printed.
struct CheckedJob {
  Job job;
  JobSubmission submission;
  JobFindings findings;
  bool warned = false;
};

// Prints what is wrong. Nothing if that includes an error.
std::optional<CheckedJob> check_job(JobInput input, Output& output);

// Those that the local checks have not printed already.
void print_agent_warnings(Output& output, std::string_view warnings, const CheckedJob& checked);

// What the file says wins over flags and the environment.
Api api_for_file(const Session& session, const Job& job);

}  // namespace berth::cli
