#include "jobspec/job_file.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "base/text.hpp"
#include "hcl/json_parser.hpp"
#include "hcl/parser.hpp"
#include "jobspec/api_json.hpp"
#include "jobspec/hcl_in_json.hpp"
#include "jobspec/job_decoder.hpp"
#include "jobspec/place.hpp"
#include "model/job_defaults.hpp"
#include "model/job_validation.hpp"

namespace berth::jobspec {
namespace {

void sort_by_position(Diagnostics& diagnostics) {
  std::multimap<std::tuple<std::string, int, int>, Diagnostic> ordered;
  for (Diagnostic& diagnostic : diagnostics) {
    const SourcePos at = diagnostic.at;
    ordered.emplace(std::tuple(at.file, at.line, at.column), std::move(diagnostic));
  }
  diagnostics.clear();
  for (auto& [position, diagnostic] : ordered) {
    diagnostics.push_back(std::move(diagnostic));
  }
}

// A body with syntax errors is not decoded, since that would mostly report their consequences.
void read_body(const hcl::Body& body, Dialect dialect, const JobFileOptions& options, JobFile& file,
               Place& place) {
  if (has_errors(file.diagnostics)) return;
  hcl::Environment sealed;
  hcl::Evaluator evaluator(options.environment != nullptr ? *options.environment : sealed, file.diagnostics);
  const hcl::Scope scope = hcl::bind_variables(body, options.variables, evaluator);
  file.job = decode_job(body, scope, evaluator, dialect, place);
}

void read_json(const hcl::SourceRef& source, const JobFileOptions& options, JobFile& file, Place& place) {
  const hcl::ExpressionRef root = hcl::parse_json(source, file.diagnostics);
  if (!root) return;
  if (options.json || !HclInJson::recognises(*root)) {
    file.is_api_json = true;
    file.job = decode_api_json(*root, place, file.diagnostics);
    return;
  }
  const HclInJson document(*root, file.diagnostics);
  read_body(document.body(), Dialect::json, options, file, place);
  document.relocate(file.diagnostics);
}

void read_source(const hcl::SourceRef& source, const JobFileOptions& options, JobFile& file, Place& place) {
  if (options.json || trim(source->text()).starts_with('{')) return read_json(source, options, file, place);
  hcl::Body body = hcl::parse(source, file.diagnostics, {.hcl1 = options.hcl1});
  body.range.source = source;
  read_body(body, options.hcl1 ? Dialect::hcl1 : Dialect::hcl2, options, file, place);
}

}  // namespace

JobFile parse_job_file(const std::string& name, std::string_view bytes, const JobFileOptions& options) {
  JobFile file;
  Place place;
  const hcl::SourceRef source = hcl::load_source(name, bytes, file.diagnostics);
  if (source) read_source(source, options, file, place);
  if (has_errors(file.diagnostics)) file.job.reset();
  sort_by_position(file.diagnostics);
  file.locator = std::make_shared<const Locator>(name, std::move(place));
  return file;
}

Diagnostics locate_findings(const JobFile& file, std::span<const JobFinding> findings) {
  Diagnostics diagnostics;
  for (const JobFinding& finding : findings) {
    diagnostics.push_back(
        file.locator->error_at(finding.path, finding.message, finding.hint, finding.in_text));
    diagnostics.back().severity = finding.severity;
  }
  sort_by_position(diagnostics);
  return diagnostics;
}

Diagnostics validate_job_file(const JobFile& file) {
  Job job = *file.job;
  apply_defaults(job);
  return locate_findings(file, validate_job(job));
}

}  // namespace berth::jobspec
