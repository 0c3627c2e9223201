#include "model/job_finding.hpp"

#include "base/text.hpp"

namespace berth {

std::string to_string(const JobFinding& finding) {
  return finding.hint.empty() ? finding.message : finding.message + "; " + finding.hint;
}

std::vector<std::string> messages_of(std::span<const JobFinding> findings, Severity severity) {
  std::vector<std::string> messages;
  for (const JobFinding& finding : findings) {
    if (finding.severity == severity) messages.push_back(to_string(finding));
  }
  return messages;
}

Status refusal_of(std::span<const JobFinding> findings) {
  const std::vector<std::string> errors = messages_of(findings, Severity::error);
  if (errors.empty()) return {};
  if (errors.size() == 1) return invalid("{}", errors.front());
  return invalid("the job has {} errors:\n* {}", errors.size(), join(errors, "\n* "));
}

std::string warnings_text(std::span<const JobFinding> findings) {
  const std::vector<std::string> warnings = messages_of(findings, Severity::warning);
  if (warnings.empty()) return "";
  return fmt::format("{}:\n\n* {}", count_of(std::ssize(warnings), "warning"), join(warnings, "\n* "));
}

}  // namespace berth
