#include "model/version_constraint.hpp"

#include <algorithm>
#include <array>
#include <compare>

#include "base/text.hpp"

namespace berth {
namespace {

// Longer ones first, since each is tried as a prefix.
constexpr auto comparisons = std::to_array<std::string_view>({"~>", ">=", "<=", "!=", "=", ">", "<"});

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

bool is_label_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '-' || c == '~';
}

// Dotted identifiers, as in "beta.2".
bool is_label(std::string_view text) {
  return std::ranges::all_of(split(text, '.'), [](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, is_label_character);
  });
}

int64_t number_at(const std::vector<int64_t>& numbers, size_t index) {
  return index < numbers.size() ? numbers[index] : 0;
}

std::strong_ordering compare_numbers(const std::vector<int64_t>& left, const std::vector<int64_t>& right) {
  for (size_t i = 0; i < std::max(left.size(), right.size()); ++i) {
    if (const auto order = number_at(left, i) <=> number_at(right, i); order != 0) return order;
  }
  return std::strong_ordering::equal;
}

// Numbers sort by value, and before words.
std::strong_ordering compare_identifiers(std::string_view left, std::string_view right) {
  const std::optional<int64_t> left_number = parse_integer(left);
  const std::optional<int64_t> right_number = parse_integer(right);
  if (left_number && right_number) return *left_number <=> *right_number;
  if (left_number || right_number) return right_number.has_value() <=> left_number.has_value();
  return left <=> right;
}

std::strong_ordering compare_prereleases(std::string_view left, std::string_view right) {
  if (left.empty() || right.empty()) return left.empty() <=> right.empty();
  const std::vector<std::string_view> left_parts = split(left, '.');
  const std::vector<std::string_view> right_parts = split(right, '.');
  return std::lexicographical_compare_three_way(left_parts.begin(), left_parts.end(), right_parts.begin(),
                                                right_parts.end(), compare_identifiers);
}

// "~> 1.2.3" lets only the last number that was written grow.
bool shares_all_but_last(const std::vector<int64_t>& bound, const std::vector<int64_t>& numbers) {
  for (size_t i = 0; i + 1 < bound.size(); ++i) {
    if (bound[i] != number_at(numbers, i)) return false;
  }
  return true;
}

}  // namespace

std::optional<VersionConstraint::Version> VersionConstraint::parse_version(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  if (const size_t plus = text.find('+'); plus != std::string_view::npos) {
    if (!is_label(text.substr(plus + 1))) return std::nullopt;
    text = text.substr(0, plus);
  }
  const size_t numbers_end = std::min(text.find_first_not_of("0123456789."), text.size());
  Version version;
  for (const std::string_view part : split(text.substr(0, numbers_end), '.')) {
    const std::optional<int64_t> number = parse_integer(part);
    if (!number) return std::nullopt;
    version.numbers.push_back(*number);
  }
  std::string_view prerelease = text.substr(numbers_end);
  if (prerelease.empty()) return version;
  if (prerelease.size() > 1 && prerelease.starts_with('-')) prerelease.remove_prefix(1);
  if (!is_label(prerelease)) return std::nullopt;
  version.prerelease = prerelease;
  return version;
}

Result<VersionConstraint> VersionConstraint::parse(std::string_view text, VersionRules rules) {
  VersionConstraint constraint(rules);
  for (const std::string_view piece : split(text, ',')) {
    std::string_view rest = trim(piece);
    const auto* const comparison =
        std::ranges::find_if(comparisons, [&](std::string_view sign) { return rest.starts_with(sign); });
    const std::string_view sign = comparison == comparisons.end() ? "" : *comparison;
    if (sign == "~>" && rules == VersionRules::semver) {
      return invalid("\"~>\" works with the version operator and not with semver");
    }
    rest.remove_prefix(sign.size());
    std::optional<Version> version = parse_version(trim(rest));
    if (!version) return invalid("{} is not a version bound such as \">= 1.2.0\"", quote(trim(piece)));
    constraint.bounds_.push_back({std::string(sign.empty() ? "=" : sign), std::move(*version)});
  }
  return constraint;
}

bool VersionConstraint::allows(std::string_view version) const {
  const std::optional<Version> parsed = parse_version(version);
  return parsed && std::ranges::all_of(bounds_, [&](const Bound& bound) { return holds(bound, *parsed); });
}

bool VersionConstraint::holds(const Bound& bound, const Version& version) const {
  const std::strong_ordering by_numbers = compare_numbers(version.numbers, bound.version.numbers);
  const std::strong_ordering order =
      by_numbers != 0 ? by_numbers : compare_prereleases(version.prerelease, bound.version.prerelease);
  if (bound.comparison == "=") return order == 0;
  if (bound.comparison == "!=") return order != 0;

  const bool is_prerelease = !version.prerelease.empty();
  const bool bound_is_prerelease = !bound.version.prerelease.empty();
  if (rules_ == VersionRules::version && is_prerelease && (!bound_is_prerelease || by_numbers != 0)) {
    return false;
  }
  if (bound.comparison == ">") return order > 0;
  if (bound.comparison == ">=") return order >= 0;
  if (bound.comparison == "<") return order < 0;
  if (bound.comparison == "<=") return order <= 0;
  return is_prerelease == bound_is_prerelease && order >= 0 &&
         shares_all_but_last(bound.version.numbers, version.numbers);
}

}  // namespace berth
