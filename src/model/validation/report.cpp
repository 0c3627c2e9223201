#include "model/validation/report.hpp"

#include <algorithm>
#include <vector>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/job_validation.hpp"

namespace berth::validation {

Report Report::in(std::string_view field, std::string_view label) const {
  Report inner = *this;
  inner.path_ = path_to(field);
  if (!subject_.empty() && !label.empty()) inner.subject_ += ", ";
  inner.subject_ += label;
  return inner;
}

Report Report::in_item(std::string_view field, size_t index, std::string_view kind,
                       std::string_view name) const {
  return in(fmt::format("{}/{}", field, index),
            fmt::format("{} {}", kind, name.empty() ? std::to_string(index + 1) : quote(name)));
}

Report Report::leniently() const {
  Report lenient = *this;
  lenient.lenient_ = true;
  return lenient;
}

bool Report::is_full() const {
  return collected_->errors > max_job_findings;
}

void Report::add(Severity severity, std::string_view field, std::string_view problem, std::string hint,
                 TextPosition in_text) const {
  if (lenient_) severity = Severity::warning;
  size_t& count = severity == Severity::error ? collected_->errors : collected_->warnings;
  if (count == max_job_findings) return;
  ++count;
  std::string message = subject_.empty() ? std::string(problem) : fmt::format("{}: {}", subject_, problem);
  collected_->findings.push_back(
      {severity, path_to(field), std::move(message), std::move(hint), std::move(in_text)});
}

void Report::error(std::string_view field, std::string_view problem, std::string hint) const {
  add(Severity::error, field, problem, std::move(hint));
}

void Report::warn(std::string_view field, std::string_view problem, std::string hint) const {
  add(Severity::warning, field, problem, std::move(hint));
}

bool Report::require(Field field, std::string_view value) const {
  if (!value.empty()) return true;
  error(field.member, fmt::format("{} is required", field.shown));
  return false;
}

bool Report::at_least(Field field, int64_t value, int64_t lowest) const {
  if (value >= lowest) return true;
  error(field.member, fmt::format("{} must be at least {}, not {}", field.shown, lowest, value));
  return false;
}

bool Report::at_least(Field field, Duration value, Duration lowest) const {
  if (value >= lowest) return true;
  error(field.member, fmt::format("{} must be at least {}, not {}", field.shown, format_duration(lowest),
                                  format_duration(value)));
  return false;
}

bool Report::positive(Field field, Duration value) const {
  if (value > 0s) return true;
  error(field.member, fmt::format("{} must be more than 0s, not {}", field.shown, format_duration(value)));
  return false;
}

bool Report::between(Field field, int64_t value, int64_t lowest, int64_t highest) const {
  if (value >= lowest && value <= highest) return true;
  error(field.member,
        fmt::format("{} must be between {} and {}, not {}", field.shown, lowest, highest, value));
  return false;
}

bool Report::one_of(Field field, std::string_view value,
                    std::initializer_list<std::string_view> choices) const {
  if (std::ranges::find(choices, value) != choices.end()) return true;
  std::vector<std::string> offered;
  for (const std::string_view choice : choices) {
    if (!choice.empty()) offered.push_back(quote(choice));
  }
  error(field.member,
        fmt::format("{} must be {}{}, not {}", field.shown, offered.size() > 1 ? "one of " : "",
                    join(offered, ", "), quote(value)),
        value.empty() ? "" : did_you_mean(value, choices));
  return false;
}

std::string Report::path_to(std::string_view field) const {
  if (path_.empty() || field.empty()) return path_ + std::string(field);
  return fmt::format("{}/{}", path_, field);
}

bool is_plain_name(std::string_view name, std::string_view others, size_t longest) {
  const auto is_allowed = [&](char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           others.find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= longest && std::ranges::all_of(name, is_allowed);
}

}  // namespace berth::validation
