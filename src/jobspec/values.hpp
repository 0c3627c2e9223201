#pragma once

#include <concepts>
#include <limits>
#include <optional>
#include <string>

#include "base/result.hpp"
#include "base/text.hpp"
#include "base/time.hpp"
#include "base/values.hpp"
#include "hcl/value.hpp"

// From HCL's values to the types of the model's fields, by HCL's conversions.
namespace berth::jobspec {

Status assign(const hcl::Value& value, std::string& field);
Status assign(const hcl::Value& value, bool& field);
// A string as in "1m30s", or a number of nanoseconds.
Status assign(const hcl::Value& value, Duration& field);

Result<int64_t> integer_between(const hcl::Value& value, int64_t lowest, int64_t highest);

template <std::integral Integer>
Status assign(const hcl::Value& value, Integer& field) {
  using Limits = std::numeric_limits<Integer>;
  constexpr int64_t highest =
      std::same_as<Integer, uint64_t> ? INT64_MAX : static_cast<int64_t>(Limits::max());
  const Result<int64_t> number = integer_between(value, Limits::min(), highest);
  if (!number) return number.error();
  field = static_cast<Integer>(*number);
  return {};
}

template <class T>
Status assign(const hcl::Value& value, std::optional<T>& field) {
  return assign(value, field.emplace());
}

template <class T>
Status assign(const hcl::Value& value, List<T>& field) {
  if (!value.is_sequence()) return invalid("expected a list, as in [\"a\", \"b\"], got {}", value.describe());
  field.written = true;
  for (const hcl::Value& item : value.items()) {
    const Status status = assign(item, field.emplace_back());
    if (!status) return status.error().within(fmt::format("item {}", field.size()));
  }
  return {};
}

template <class T>
Status assign(const hcl::Value& value, Map<T>& field) {
  if (!value.is_mapping()) return invalid("expected a map, as in {{ a = \"b\" }}, got {}", value.describe());
  field.written = true;
  for (const auto& [key, member] : value.members()) {
    const Status status = assign(member, field[key]);
    if (!status) return status.error().within(quote(key));
  }
  return {};
}

}  // namespace berth::jobspec
