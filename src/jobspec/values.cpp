#include "jobspec/values.hpp"

#include <utility>

namespace berth::jobspec {

Status assign(const hcl::Value& value, std::string& field) {
  Result<std::string> text = hcl::to_text(value);
  if (!text) return text.error();
  field = *std::move(text);
  return {};
}

Status assign(const hcl::Value& value, bool& field) {
  const Result<bool> truth = hcl::to_bool(value);
  if (!truth) return truth.error();
  field = *truth;
  return {};
}

Status assign(const hcl::Value& value, Duration& field) {
  if (value.is_string()) {
    if (const Result<Duration> duration = parse_duration(value.as_string())) {
      field = *duration;
      return {};
    }
  } else if (value.is_number()) {
    if (const std::optional<int64_t> nanoseconds = value.as_number().to_int64()) {
      field = Duration(*nanoseconds);
      return {};
    }
  }
  return invalid("expected a duration such as \"30s\" or \"1h30m\" (in ms, s, m or h), got {}",
                 value.describe());
}

Result<int64_t> integer_between(const hcl::Value& value, int64_t lowest, int64_t highest) {
  const Result<hcl::Number> number = hcl::to_number(value);
  if (!number) return number.error();
  if (!number->is_whole()) return invalid("expected a whole number, got {}", value.describe());
  const std::optional<int64_t> whole = number->to_int64();
  if (!whole || *whole < lowest || *whole > highest) {
    return invalid("expected a number between {} and {}, got {}", lowest, highest, value.describe());
  }
  return *whole;
}

}  // namespace berth::jobspec
