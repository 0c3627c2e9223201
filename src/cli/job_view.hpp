#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/layout.hpp"
#include "model/allocation.hpp"
#include "model/deployment.hpp"
#include "model/evaluation.hpp"
#include "model/explanation.hpp"
#include "model/job.hpp"
#include "model/job_summary.hpp"

namespace berth::cli {

std::string job_table(std::span<const JobStub> jobs, bool with_namespace);

// What has become of a job. The lists start with the newest.
struct JobActivity {
  JobSummary summary;
  std::vector<Evaluation> evals;
  std::optional<Deployment> deployment;
  std::vector<AllocationStub> allocs;
  std::vector<JobStub> children;  // In the order of their IDs.
  std::optional<Explanation> stuck;
};

Section job_facts(const Job& job, const View& view);
Report job_report(const Job& job, const JobActivity& activity, bool with_evals, const View& view);

}  // namespace berth::cli
