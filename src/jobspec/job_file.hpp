#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "hcl/environment.hpp"
#include "hcl/variables.hpp"
#include "model/job.hpp"
#include "model/job_finding.hpp"

namespace berth::jobspec {

struct JobFileOptions {
  // -var, -var-file, NOMAD_VAR_* and -hcl2-strict.
  hcl::VariableInputs variables;
  // -hcl1: read the file as Nomad did before 1.0.
  bool hcl1 = false;
  // -json: insist on the API's JSON. Without it, JSON is recognised by its opening brace.
  bool json = false;
  // What file() and uuidv4() can reach. Null seals the file off. Used only during the call.
  hcl::Environment* environment = nullptr;
};

// Knows where each part of a job was written.
class Locator;

struct JobFile {
  // As written: no defaults, not validated. Unset exactly when `diagnostics` holds an error.
  std::optional<Job> job;
  // Errors and warnings, in the order of the file. render() shows them.
  Diagnostics diagnostics;
  // Whether the file was the API's JSON and not HCL: the `Format` of a submission.
  bool is_api_json = false;
  std::shared_ptr<const Locator> locator;  // Never null.
};

// `name` is only for messages. Any bytes are safe.
JobFile parse_job_file(const std::string& name, std::string_view bytes, const JobFileOptions& options = {});

// What validate_job() found in this file's job, each with its position and source line.
Diagnostics locate_findings(const JobFile& file, std::span<const JobFinding> findings);

// Defaults and validates a copy of the file's job, and locates the findings. The job must be set.
Diagnostics validate_job_file(const JobFile& file);

}  // namespace berth::jobspec
