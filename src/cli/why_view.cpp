#include "cli/why_view.hpp"

#include <vector>

#include "base/random.hpp"
#include "base/text.hpp"
#include "model/namespace.hpp"

namespace berth::cli {
namespace {

std::string heading_of(const Explanation& explanation) {
  const Subject& subject = explanation.subject;
  const std::string kind = to_string(subject.kind);
  const bool has_name = subject.kind != SubjectKind::allocation && subject.kind != SubjectKind::deployment;
  const bool is_elsewhere = !subject.namespace_.empty() && subject.namespace_ != default_namespace;
  return fmt::format(
      "{}{} {}{} {}", to_upper(kind.substr(0, 1)), kind.substr(1),
      has_name ? quote(subject.kind == SubjectKind::job ? subject.id : subject.name) : short_id(subject.id),
      is_elsewhere ? " in namespace " + quote(subject.namespace_) : "",
      explanation.verdict == Outlook::ok ? "needs no attention" : "is " + to_string(explanation.verdict));
}

}  // namespace

std::string explanation_text(const Explanation& explanation) {
  std::vector<std::string> lines;
  for (const CauseLink& link : explanation.chain) {
    lines.push_back((lines.empty() ? "  " : "  -> ") + single_line(link.text));
    for (const std::string& detail : link.detail) {
      lines.push_back("     | " + single_line(detail));
    }
  }
  if (!explanation.next.empty()) lines.push_back("  Next: " + single_line(explanation.next));
  for (const Advice& advice : explanation.advice) {
    lines.push_back((&advice == &explanation.advice.front() ? "  Do:   " : "        ") +
                    single_line(advice.text));
    if (!advice.command.empty()) lines.push_back("          " + single_line(advice.command));
  }
  return join(lines, "\n");
}

Section explanation_section(const Explanation& explanation) {
  return {heading_of(explanation), explanation_text(explanation)};
}

std::optional<Explanation> why_job_is_stuck(const Api& api, const std::string& job_id) {
  Result<Explanation> found = decode<Explanation>(api.get((Target("/v1/why") / job_id).with("kind", "job")));
  if (!found || found->verdict != Outlook::stuck || found->subject.id != job_id) return std::nullopt;
  for (CauseLink& link : found->chain) {
    if (link.subject.kind == SubjectKind::job && link.subject.id == job_id) link.detail.clear();
  }
  return *std::move(found);
}

}  // namespace berth::cli
