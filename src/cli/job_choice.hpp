#pragma once

#include <string>

#include "cli/session.hpp"
#include "model/job.hpp"

namespace berth::cli {

// The job that a command's first operand names.
struct ChosenJob {
  Job job;
  std::string json;  // As the agent sent it.
  std::string id;
  Api api;      // In the job's namespace.
  Target path;  // /v1/job/ID
};

Result<ChosenJob> choose_job(const Session& session);

// Follows the evaluation that the reply names, and its deployment. With -detach it prints the ID instead.
Result<int> follow_job_write(Session& session, const ChosenJob& chosen, const Result<Reply>& reply);

// Makes it a command that takes one job, unless it declares other operands.
Command on_job(SessionAction handler, Command command);

}  // namespace berth::cli
