#include "jobspec/api_json.hpp"

#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"

namespace berth::jobspec {
namespace {

void record_places(const hcl::Expression& json, Place& place) {
  const bool is_object = json.form == hcl::Form::object;
  for (size_t i = 0; i < json.operands.size(); i += is_object ? 2 : 1) {
    const hcl::Expression& first = *json.operands[i];
    Place& part = is_object ? place[first.value.as_string()] : place[i];
    part.range = first.range;
    record_places(is_object ? *json.operands[i + 1] : first, part);
  }
}

const hcl::Expression& unwrapped(const hcl::Expression& root) {
  for (size_t i = 0; root.form == hcl::Form::object && i < root.operands.size(); i += 2) {
    if (equal_ignoring_case(root.operands[i]->value.as_string(), "Job")) return *root.operands[i + 1];
  }
  return root;
}

// "TaskGroups[0].Count: expected..." gives "TaskGroups/0/Count".
std::string path_in(std::string_view mismatch) {
  const std::string_view steps = mismatch.substr(0, mismatch.find(": "));
  return replace_all(replace_all(replace_all(steps, "]", ""), "[", "/"), ".", "/");
}

}  // namespace

Job decode_api_json(const hcl::Expression& root, Place& place, Diagnostics& diagnostics) {
  const hcl::Expression& json = unwrapped(root);
  if (json.form != hcl::Form::object) {
    hcl::report(diagnostics, hcl::error_at(json.range, "expected a job, as a JSON object"));
    return {};
  }
  place.range = json.range;
  record_places(json, place);

  Result<Job> job = from_json<Job>(json.range.text());
  if (job) return *std::move(job);
  const std::string& problem = job.error().message;
  hcl::report(diagnostics, hcl::error_at(place.nearest(path_in(problem)).range, problem));
  return {};
}

}  // namespace berth::jobspec
