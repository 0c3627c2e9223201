#include "drivers/config_reader.hpp"

#include <algorithm>
#include <optional>

#include "base/json_reader.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::drivers {
namespace {

using Kind = JsonNode::Kind;

void read(JsonNode node, std::string& text) {
  const bool is_scalar = node.kind() == Kind::number || node.kind() == Kind::boolean;
  text = is_scalar ? node.to_raw().text : std::string(node.as_string());
}

void read(JsonNode node, int64_t& number) {
  const std::optional<int64_t> written =
      node.kind() == Kind::string ? parse_integer(node.as_string()) : std::nullopt;
  number = written ? *written : node.as_integer();
}

void read(JsonNode node, std::optional<int64_t>& number) {
  read(node, number.emplace());
}

void read(JsonNode node, bool& flag) {
  const std::optional<bool> written =
      node.kind() == Kind::string ? parse_bool(node.as_string()) : std::nullopt;
  flag = written ? *written : node.as_bool();
}

void read(JsonNode node, std::vector<std::string>& list) {
  node.for_each_item([&](JsonNode item) { read(item, list.emplace_back()); });
}

void read(JsonNode node, StringOrList& list) {
  node.kind() == Kind::array ? read(node, list.items) : read(node, list.items.emplace_back());
}

// Written as a block, a map arrives as a list of maps.
void read(JsonNode node, StringMap& map) {
  if (node.kind() == Kind::array) return node.for_each_item([&](JsonNode item) { read(item, map); });
  node.for_each_member([&](std::string_view key, JsonNode item) {
    if (!item.is_null()) read(item, map[std::string(key)]);
  });
}

Error unknown_option(std::string_view driver, std::string_view key,
                     const std::vector<ConfigOption>& options) {
  std::vector<std::string_view> names(options.size());
  std::ranges::transform(options, names.begin(), &ConfigOption::name);
  const std::string hint = did_you_mean(key, names);
  return invalid("{} has no option {}{}{}", driver, quote(key), hint.empty() ? "" : "; ", hint);
}

// `owner` is what an unknown option is said to be missing from.
Status read_members(std::string_view owner, const std::string& path, JsonNode object,
                    const std::vector<ConfigOption>& options);

// A block arrives as an object or as a list of objects.
Status read_blocks(const std::string& path, JsonNode node, const ConfigBlock& block) {
  if (node.kind() != Kind::array) return read_members(path, path, node, block.open());
  Status status;
  node.for_each_item([&](JsonNode item) {
    if (status) status = read_members(path, path, item, block.open());
  });
  return status;
}

Status read_option(const std::string& path, const ConfigOption& option, JsonNode value) {
  if (value.is_null()) return {};
  const auto read_into = [&]<class Target>(const Target& target) -> Status {
    if constexpr (std::is_same_v<Target, ConfigBlock>) {
      return read_blocks(path, value, target);
    } else {
      read(value, *target);
      return {};
    }
  };
  try {
    return std::visit(read_into, option.target);
  } catch (const JsonMismatch& mismatch) {
    return invalid("{}: {}", path, mismatch.what());
  }
}

Status read_members(std::string_view owner, const std::string& path, JsonNode object,
                    const std::vector<ConfigOption>& options) {
  Status status;
  object.for_each_member([&](std::string_view key, JsonNode value) {
    if (!status) return;
    const auto option = std::ranges::find(options, key, &ConfigOption::name);
    status = option == options.end() ? unknown_option(owner, key, options)
                                     : read_option(fmt::format("{}.{}", path, key), *option, value);
  });
  return status;
}

}  // namespace

Status read_options(std::string_view driver, const RawJson& json, const std::vector<ConfigOption>& options) {
  const auto document = JsonDocument::parse(json.text.empty() ? std::string_view("{}") : json.text);
  if (!document || document->root().kind() != Kind::object) {
    return invalid("config must be a block of options");
  }
  return read_members(driver, "config", document->root(), options);
}

}  // namespace berth::drivers
