#include "model/dispatch.hpp"

#include <algorithm>
#include <vector>

#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

Status check_payload(std::string_view rule, const std::string& payload) {
  if (rule == "required" && payload.empty()) return invalid("the job requires a payload, and none was given");
  if (rule == "forbidden" && !payload.empty()) return invalid("the job forbids a payload, and one was given");
  if (payload.size() <= max_payload_bytes) return {};
  return invalid("the payload has {} bytes, and the limit is {}", payload.size(), max_payload_bytes);
}

Status check_given_meta(const ParameterizedJobConfig& parameters, const StringMap& meta) {
  std::vector<std::string_view> allowed(parameters.meta_required.begin(), parameters.meta_required.end());
  allowed.insert(allowed.end(), parameters.meta_optional.begin(), parameters.meta_optional.end());
  size_t bytes = 0;
  for (const auto& [key, value] : meta) {
    if (std::ranges::find(allowed, key) == allowed.end()) {
      const std::string hint = did_you_mean(key, allowed);
      return invalid("the meta key {} is in neither meta_required nor meta_optional{}", quote(key),
                     hint.empty() ? "" : "; " + hint);
    }
    // It would cut the task's environment variable short.
    if (value.find('\0') != std::string::npos)
      return invalid("the meta key {} holds a NUL character", quote(key));
    bytes += key.size() + value.size();
  }
  if (bytes <= max_dispatch_meta_bytes) return {};
  return invalid("the meta has {} bytes, and the limit is {}", bytes, max_dispatch_meta_bytes);
}

Status check_required_meta(const ParameterizedJobConfig& parameters, const StringMap& meta) {
  std::vector<std::string> missing;
  for (const std::string& key : parameters.meta_required) {
    if (!meta.contains(key)) missing.push_back(quote(key));
  }
  if (missing.empty()) return {};
  return invalid("the job requires meta that was not given: {}", join(missing, ", "));
}

Status check_id_prefix(std::string_view prefix) {
  if (prefix.size() > max_id_prefix_bytes) {
    return invalid("the ID prefix is longer than the limit of {} bytes", max_id_prefix_bytes);
  }
  if (std::ranges::any_of(prefix, [](unsigned char c) { return c <= ' '; })) {
    return invalid("the ID prefix {} holds white space or a control character", quote(prefix));
  }
  return {};
}

}  // namespace

int max_running_of(const Job& parent) {
  // The children of a job that is both are schedules, and it is their children that run.
  if (parent.parameterized_job && !parent.dispatched)
    return parent.parameterized_job->max_running.value_or(0);
  return parent.periodic ? parent.periodic->max_running.value_or(0) : 0;
}

Status check_dispatch(const ParameterizedJobConfig& parameters, const DispatchRequest& request) {
  Status valid = check_payload(parameters.payload, request.payload.data);
  if (valid) valid = check_given_meta(parameters, request.meta);
  if (valid) valid = check_required_meta(parameters, request.meta);
  if (valid) valid = check_id_prefix(request.id_prefix_template);
  return valid;
}

Result<std::string> payload_path(std::string_view file) {
  std::vector<std::string_view> steps{"local"};
  for (const std::string_view step : split(file, '/')) {
    if (step == ".." && steps.empty())
      return invalid("file {} leads out of the task's directory", quote(file));
    if (step == "..") {
      steps.pop_back();
    } else if (!step.empty() && step != ".") {
      steps.push_back(step);
    }
  }
  const bool is_directory = steps.empty() || (steps.size() == 1 && steps.front() == "local");
  if (is_directory || file.find('\0') != std::string_view::npos) {
    return invalid("file {} is not the name of a file", quote(file));
  }
  return join(steps, "/");
}

}  // namespace berth
