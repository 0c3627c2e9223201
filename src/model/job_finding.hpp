#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/diagnostic.hpp"
#include "base/result.hpp"

namespace berth {

// A place inside the text of a field, such as a template. Both count from 1; line 0 is no place.
struct TextPosition {
  int line = 0;
  int column = 0;
  std::string line_text;
  bool operator==(const TextPosition&) const = default;
};

// Something wrong with a job, or worth a warning.
struct JobFinding {
  Severity severity = Severity::error;
  // The field at fault, by member names, indexes and map keys: "task_groups/0/tasks/1/config/command".
  // Empty for the job as a whole.
  std::string path;
  std::string message;  // Complete without the path: it names the group and the task.
  std::string hint;
  TextPosition in_text;
  bool operator==(const JobFinding&) const = default;
};

using JobFindings = std::vector<JobFinding>;

// "message; hint"
std::string to_string(const JobFinding& finding);

// Each finding of one severity, as to_string() gives it.
std::vector<std::string> messages_of(std::span<const JobFinding> findings, Severity severity);

// An `invalid` error that lists every error, or success if there are only warnings.
Status refusal_of(std::span<const JobFinding> findings);

// The `Warnings` field of the API's replies. Empty if there are none.
std::string warnings_text(std::span<const JobFinding> findings);

}  // namespace berth
