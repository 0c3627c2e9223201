#include "jobspec/place.hpp"

#include <utility>
#include <vector>

#include "base/text.hpp"
#include "jobspec/text_position.hpp"

namespace berth::jobspec {
namespace {

std::string key_of(std::string_view step) {
  std::string key = to_lower(step);
  std::erase(key, '_');
  return key;
}

// Where the job itself would have a setting that its groups inherit, or "".
std::string path_in_job(std::string_view path) {
  std::vector<std::string_view> steps = split(path, '/');
  if (steps.size() < 3 || steps[0] != "task_groups") return "";
  steps.erase(steps.begin(), steps.begin() + 2);
  if (steps[0] == "reschedule_policy") {
    steps[0] = "reschedule";
  } else if (steps[0] != "update" && steps[0] != "migrate") {
    return "";
  }
  return join(steps, "/");
}

}  // namespace

Place& Place::operator[](std::string_view step) {
  return parts_[key_of(step)];
}

Place Place::take(std::string_view step) {
  auto part = parts_.extract(key_of(step));
  return part ? std::move(part.mapped()) : Place();
}

Place::Nearest Place::nearest(std::string_view path) const {
  const std::vector<std::string_view> steps = split(path, '/');
  Nearest found{range, steps.size()};
  const Place* place = this;
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto part = place->parts_.find(key_of(steps[i]));
    if (part == place->parts_.end()) break;
    place = &part->second;
    if (place->range.source) found = {place->range, steps.size() - i - 1, place->value_range};
  }
  return found;
}

Diagnostic Locator::error_at(std::string_view path, std::string problem, std::string hint,
                             const TextPosition& in_text) const {
  Place::Nearest found = job_.nearest(path);
  if (const std::string inherited = path_in_job(path); !inherited.empty()) {
    Place::Nearest in_job = job_.nearest(inherited);
    if (in_job.steps_left < found.steps_left) found = std::move(in_job);
  }
  Diagnostic diagnostic = hcl::error_at(found.range, std::move(problem), std::move(hint));
  diagnostic.at.file = file_name_;
  if (in_text.line > 0 && found.steps_left == 0) point_into_text(diagnostic, found.value_range, in_text);
  return diagnostic;
}

}  // namespace berth::jobspec
