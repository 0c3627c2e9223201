#include "config/findings.hpp"

#include <utility>

#include "config/secrets.hpp"

namespace berth::config {

void Findings::add(Gravity gravity, const hcl::Range& range, std::string problem, std::string hint) {
  Diagnostic diagnostic = hcl::error_at(range, std::move(problem), std::move(hint));
  if (diagnostic.at.file == command_line) diagnostic.at = {.file = std::exchange(diagnostic.source_line, "")};
  file(gravity, std::move(diagnostic));
}

void Findings::add(Gravity gravity, std::string_view path, std::string problem, std::string hint) {
  while (!path.empty()) {
    if (const auto origin = origins_.find(path); origin != origins_.end()) {
      return add(gravity, origin->second, std::move(problem), std::move(hint));
    }
    const size_t dot = path.rfind('.');
    path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
  file(gravity, {.problem = std::move(problem), .hint = std::move(hint)});
}

void Findings::add(Diagnostic diagnostic) {
  const Gravity gravity = diagnostic.severity == Severity::error ? Gravity::error : Gravity::warning;
  file(gravity, std::move(diagnostic));
}

void Findings::file(Gravity gravity, Diagnostic diagnostic) {
  diagnostic.severity = gravity == Gravity::warning ? Severity::warning : Severity::error;
  diagnostic.source_line = mask_secrets(diagnostic.source_line);
  hcl::report(gravity == Gravity::blocks_start ? blockers_ : diagnostics_, std::move(diagnostic));
}

Diagnostics Findings::for_validation() const {
  Diagnostics all = diagnostics_;
  for (Diagnostic blocker : blockers_) {
    blocker.severity = Severity::warning;
    blocker.problem.insert(0, "the agent will not start: ");
    all.push_back(std::move(blocker));
  }
  return all;
}

Diagnostics Findings::for_start() const {
  Diagnostics all = diagnostics_;
  all.insert(all.end(), blockers_.begin(), blockers_.end());
  return all;
}

}  // namespace berth::config
