#include <algorithm>
#include <cmath>
#include <vector>

#include "base/json_reader.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "model/driver_schema.hpp"
#include "model/validation/checks.hpp"

// Messages name keys and kinds of value, never a value, since a driver's config may hold a password.
namespace berth::validation {
namespace {

using Kind = JsonNode::Kind;

bool is_scalar(JsonNode value) {
  return value.kind() == Kind::string || value.kind() == Kind::number || value.kind() == Kind::boolean;
}

bool is_resolved_later(JsonNode value) {
  return value.kind() == Kind::string && value.as_string().find("${") != std::string_view::npos;
}

bool is_whole_number(JsonNode value) {
  if (value.kind() == Kind::string) return parse_integer(value.as_string()).has_value();
  return value.kind() == Kind::number && std::trunc(value.as_number()) == value.as_number();
}

bool is_boolean(JsonNode value) {
  return value.kind() == Kind::boolean || (value.kind() == Kind::string && parse_bool(value.as_string()));
}

// The items of a list, or else the value itself.
std::vector<JsonNode> items_of(JsonNode value) {
  if (value.kind() != Kind::array) return {value};
  std::vector<JsonNode> items;
  value.for_each_item([&](JsonNode item) { items.push_back(item); });
  return items;
}

bool is_object(JsonNode value) {
  return value.kind() == Kind::object;
}

bool is_string_map(JsonNode value) {
  if (!is_object(value)) return false;
  bool all_scalar = true;
  value.for_each_member(
      [&](std::string_view, JsonNode member) { all_scalar = all_scalar && is_scalar(member); });
  return all_scalar;
}

// What the value should have been, or "" if it is right.
std::string_view expected_instead(JsonNode value, ConfigType type) {
  const std::vector<JsonNode> items = items_of(value);
  switch (type) {
    case ConfigType::string:
      return is_scalar(value) ? "" : "a string";
    case ConfigType::number:
      return is_whole_number(value) || is_resolved_later(value) ? "" : "a whole number";
    case ConfigType::boolean:
      return is_boolean(value) || is_resolved_later(value) ? "" : "true or false";
    case ConfigType::string_list:
      return value.kind() == Kind::array && std::ranges::all_of(items, is_scalar) ? "" : "a list of strings";
    case ConfigType::string_or_list:
      return std::ranges::all_of(items, is_scalar) ? "" : "a string or a list of strings";
    case ConfigType::string_map:
      return std::ranges::all_of(items, is_string_map) ? "" : "a map of strings";
    case ConfigType::block:
      return items.size() <= 1 && std::ranges::all_of(items, is_object) ? "" : "a single block";
    case ConfigType::blocks:
      return std::ranges::all_of(items, is_object) ? "" : "a block or a list of objects";
  }
  return "";
}

bool holds_nul(JsonNode value) {
  return value.kind() == Kind::string && value.as_string().find('\0') != std::string_view::npos;
}

template <class Named>
std::vector<std::string_view> names_of(std::span<const Named> all) {
  std::vector<std::string_view> names;
  names.reserve(all.size());
  for (const Named& each : all) {
    names.push_back(each.name);
  }
  return names;
}

std::string hint_for_unknown(std::string_view name, std::span<const ConfigKey> keys) {
  constexpr size_t most_to_list = 10;
  if (name == "dynamic") return "dynamic blocks are not expanded inside config, but a for expression is";
  std::string hint = did_you_mean(name, names_of(keys));
  if (hint.empty() && keys.size() <= most_to_list) hint = "it takes " + join(names_of(keys), ", ");
  return hint;
}

void check_block(const Report& report, JsonNode block, std::span<const ConfigKey> keys,
                 std::string_view driver);

void check_value(const Report& report, JsonNode value, const ConfigKey& key, std::string_view driver) {
  if (const std::string_view expected = expected_instead(value, key.type); !expected.empty()) {
    return report.error(key.name, fmt::format("{} must be {}", key.name, expected));
  }
  const std::vector<JsonNode> items = items_of(value);
  if (std::ranges::any_of(items, holds_nul)) {
    report.error(key.name, fmt::format("{} holds a NUL character", key.name));
  }
  if (key.keys.empty()) return;
  for (size_t i = 0; i < items.size(); ++i) {
    check_block(report.in(fmt::format("{}/{}", key.name, i), key.name), items[i], key.keys, driver);
  }
}

void check_block(const Report& report, JsonNode block, std::span<const ConfigKey> keys,
                 std::string_view driver) {
  block.for_each_member([&](std::string_view name, JsonNode value) {
    const auto key = std::ranges::find(keys, name, &ConfigKey::name);
    if (key == keys.end()) {
      report.error(name, fmt::format("the {} driver has no setting {}", driver, quote(name)),
                   hint_for_unknown(name, keys));
    } else if (!value.is_null()) {
      check_value(report, value, *key, driver);
    }
  });
  for (const ConfigKey& key : keys) {
    if (!key.required) continue;
    const std::optional<JsonNode> value = block.find(key.name);
    if (!value || value->is_null() || (value->kind() == Kind::string && value->as_string().empty())) {
      report.error(key.name, fmt::format("the {} driver needs {}", driver, key.name));
    }
  }
}

}  // namespace

void check_driver_config(const Report& report, const Task& task) {
  const auto config =
      JsonDocument::parse(task.config.text.empty() ? "{}" : std::string_view(task.config.text));
  if (!config || !is_object(config->root()))
    return report.error("config", "config must be a block of settings");

  const DriverSchema* const schema = find_driver_schema(task.driver);
  if (schema == nullptr) {
    return report.warn("driver",
                       fmt::format("Berth has no driver {}, so no node can run the task", quote(task.driver)),
                       did_you_mean(task.driver, names_of(driver_schemas())));
  }
  check_block(report.in("config", "config"), config->root(), schema->keys, schema->name);
}

}  // namespace berth::validation
