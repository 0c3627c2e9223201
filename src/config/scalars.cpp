#include "config/scalars.hpp"

#include "base/byte_size.hpp"
#include "base/text.hpp"

namespace berth::config {
namespace {

Error mismatch(std::string_view expected, const hcl::Value& value) {
  return invalid("expected {}, got {}", expected, value.describe());
}

std::optional<std::string> text_of(const hcl::Value& value) {
  Result<std::string> text = hcl::to_text(value);
  return text ? std::optional(std::move(*text)) : std::nullopt;
}

template <class T, class Parse>
Status parse_into(const hcl::Value& value, T& into, std::string_view expected, Parse parse) {
  const std::optional<std::string> text = text_of(value);
  const auto parsed = text ? parse(*text) : std::nullopt;
  if (!parsed) return mismatch(expected, value);
  into = *parsed;
  return {};
}

std::optional<ByteSize> parse_byte_size(std::string_view text) {
  const std::optional<int64_t> bytes = parse_bytes(text);
  return bytes ? std::optional(ByteSize{*bytes}) : std::nullopt;
}

std::optional<Duration> parse_optional_duration(std::string_view text) {
  const Result<Duration> duration = parse_duration(text.empty() ? "0" : text);
  return duration ? std::optional(*duration) : std::nullopt;
}

}  // namespace

Status read_scalar(const hcl::Value& value, std::string& into) {
  return parse_into(value, into, "a string", [](const std::string& text) { return std::optional(text); });
}

Status read_scalar(const hcl::Value& value, bool& into) {
  return parse_into(value, into, "true or false",
                    [](std::string_view text) { return parse_bool(to_lower(text)); });
}

Status read_scalar(const hcl::Value& value, int64_t& into) {
  return parse_into(value, into, "a whole number", parse_integer);
}

Status read_scalar(const hcl::Value& value, double& into) {
  if (value.is_string()) return mismatch("a number without quotes", value);
  return parse_into(value, into, "a number", parse_number);
}

Status read_scalar(const hcl::Value& value, Duration& into) {
  return parse_into(value, into, R"(a duration such as "30s" or "1h30m")", parse_optional_duration);
}

Status read_scalar(const hcl::Value& value, ByteSize& into) {
  return parse_into(value, into, R"(a size such as "500KB" or "2GiB")", parse_byte_size);
}

Status read_scalar(const hcl::Value& value, Secret& into) {
  return read_scalar(value, into.value);
}

Status read_scalar(const hcl::Value& value, Strings& into) {
  // The value is not quoted: a join address may hold a cloud's secret key.
  if (!value.is_sequence()) return invalid(R"(expected a list, as in ["a", "b"])");
  for (const hcl::Value& item : value.items()) {
    if (Status read = read_scalar(item, into.emplace_back()); !read) return read;
  }
  return {};
}

}  // namespace berth::config
