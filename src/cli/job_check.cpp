#include "cli/job_check.hpp"

#include <algorithm>
#include <iterator>

#include "base/text.hpp"

namespace berth::cli {
namespace {

constexpr std::string_view warnings_title = "Job Warnings:";

}  // namespace

std::optional<CheckedJob> check_job(JobInput input, Output& output) {
  Diagnostics diagnostics = input.file.diagnostics;
  JobFindings findings;
  if (input.file.job) {
    findings = check_locally(*input.file.job);
    std::ranges::move(jobspec::locate_findings(input.file, findings), std::back_inserter(diagnostics));
  }
  if (!input.file.job || has_errors(diagnostics)) {
    output.complain(render(diagnostics));
    return {};
  }
  if (!diagnostics.empty())
    output.say(fmt::format("{}\n{}\n", warnings_title, render(diagnostics)), Tone::warning);
  return CheckedJob{*std::move(input.file.job), std::move(input.submission), std::move(findings),
                    !diagnostics.empty()};
}

void print_agent_warnings(Output& output, std::string_view warnings, const CheckedJob& checked) {
  const std::vector<std::string> fresh = new_warnings(warnings, checked.findings);
  if (fresh.empty()) return;
  if (!checked.warned) output.say(warnings_title, Tone::warning);
  output.say("* " + join(fresh, "\n* ") + "\n\n", Tone::warning);
}

Api api_for_file(const Session& session, const Job& job) {
  return session.api().in_namespace(job.namespace_.value_or("")).in_region(job.region.value_or(""));
}

}  // namespace berth::cli
