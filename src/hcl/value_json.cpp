#include "hcl/value_json.hpp"

#include <memory>
#include <utility>

#include <fmt/core.h>

#include "base/utf8.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/json_parser.hpp"
#include "hcl/limits.hpp"

namespace berth::hcl {
namespace {

// Not JsonWriter's escapes: this text ends up in jobs, so it has to be Nomad's byte for byte.
void append_string(std::string& json, std::string_view text) {
  constexpr std::string_view special = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  json += '"';
  while (!text.empty()) {
    const auto [code, length, valid] = first_code_point(text);
    if (const size_t known = special.find(text.front()); known != std::string_view::npos) {
      json += {'\\', letters[known]};
    } else if (!valid || code < ' ' || code == '<' || code == '>' || code == '&' || code == 0x2028 ||
               code == 0x2029) {
      json += fmt::format("\\u{:04x}", static_cast<uint32_t>(code));
    } else {
      json += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  json += '"';
}

// False if it meets an infinite number.
bool append_value(std::string& json, const Value& value) {
  if (value.is_sequence()) {
    json += '[';
    for (const Value& item : value.items()) {
      if (&item != &value.items().front()) json += ',';
      if (!append_value(json, item)) return false;
    }
    json += ']';
  } else if (value.is_mapping()) {
    json += '{';
    for (const auto& [name, member] : value.members()) {
      if (json.back() != '{') json += ',';
      append_string(json, name);
      json += ':';
      if (!append_value(json, member)) return false;
    }
    json += '}';
  } else if (value.is_string()) {
    append_string(json, value.as_string());
  } else {
    json += value.is_null() ? "null" : *to_text(value);
  }
  return !value.is_number() || !value.as_number().is_infinite();
}

}  // namespace

Result<std::string> value_to_json(const Value& value) {
  std::string json;
  if (!append_value(json, value)) return invalid("JSON cannot hold an infinite number");
  return json;
}

Result<Value> value_from_json(std::string_view json) {
  if (json.size() > max_value_bytes) {
    return make_error(ErrorKind::too_large, "the JSON is larger than the limit of {} MiB",
                      max_value_bytes >> 20);
  }
  Diagnostics diagnostics;
  const ExpressionRef root = parse_json(std::make_shared<const Source>("", std::string(json)), diagnostics);
  if (std::optional<Value> value = root ? constant_value(*root) : std::nullopt) return *std::move(value);
  const Diagnostic& fault = diagnostics.front();
  return invalid("malformed JSON at line {}, column {}: {}", fault.at.line, fault.at.column, fault.problem);
}

}  // namespace berth::hcl
