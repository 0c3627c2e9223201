#include "importer/job_translation.hpp"

#include <algorithm>
#include <utility>

#include "jobspec/job_file.hpp"
#include "model/job_defaults.hpp"

namespace berth::importer {
namespace {

// Nomad stores these with a job that uses a feature. Berth's scheduler works out a job's needs by itself, and
// asks less of Consul and the CNI plugins.
bool is_implied(const Constraint& constraint) {
  const auto is_least_version = [&](std::string_view attribute, std::string_view version) {
    return constraint.l_target.starts_with(attribute) && constraint.operand == "semver" &&
           constraint.r_target == version;
  };
  return is_least_version("${attr.consul.version}", ">= 1.8.0") ||
         is_least_version("${attr.vault.version}", ">= 0.6.1") ||
         is_least_version("${attr.plugins.cni.version.", ">= 0.4.0") ||
         is_least_version("${attr.nomad.version}", ">= 1.4.0") ||
         is_least_version("${attr.nomad.version}", ">= 1.7.0-a") ||
         (constraint.l_target == "${attr.nomad.service_discovery}" && constraint.r_target == "true") ||
         (constraint.l_target == "${attr.os.signals}" && constraint.operand == "set_contains");
}

// Nomad fills this in for every service, from the group's consul block, about which validation warns.
bool is_service_namespace(std::string_view problem) {
  return problem.starts_with(R"(unknown key "Namespace")") &&
         problem.find(".Services[") != std::string_view::npos;
}

}  // namespace

Result<StoredJob> read_stored_job(std::string_view json) {
  Result<Job> job = from_json<Job>(json);
  if (!job) return job.error();
  if (!job->id || !job->namespace_) return invalid("it has no ID or no namespace");
  StoredJob stored{.job = *std::move(job)};
  for (const Diagnostic& diagnostic : jobspec::parse_job_file("", json, {.json = true}).diagnostics) {
    if (diagnostic.severity == Severity::warning && !is_service_namespace(diagnostic.problem))
      stored.unknown_keys.push_back(diagnostic.problem);
  }
  return stored;
}

Job as_submitted(Job job) {
  job.region.reset();
  job.stop = false;
  for (TaskGroup& group : job.task_groups) {
    std::erase_if(group.constraints, is_implied);
    for (Task& task : group.tasks) {
      std::erase_if(task.constraints, is_implied);
      for (ScalingPolicy& policy : task.scaling_policies) {
        if (policy.max == -1) policy.max.reset();  // Nomad's way to store none.
      }
    }
  }
  apply_defaults(job);
  return job;
}

}  // namespace berth::importer
