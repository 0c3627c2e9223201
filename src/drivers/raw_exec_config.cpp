#include "drivers/raw_exec_config.hpp"

#include <optional>

#include "base/fields.hpp"
#include "base/json_reader.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"

namespace berth::drivers {

BOOST_DESCRIBE_STRUCT(RawExecConfig, (),
                      (command, args, work_dir, oom_score_adj, denied_envvars, cgroup_v2_override,
                       cgroup_v1_override))

namespace {

using Kind = JsonNode::Kind;

constexpr int64_t max_oom_score_adj = 1000;

void read(JsonNode node, std::string& text) {
  const bool is_scalar = node.kind() == Kind::number || node.kind() == Kind::boolean;
  text = is_scalar ? node.to_raw().text : std::string(node.as_string());
}

void read(JsonNode node, int64_t& number) {
  const std::optional<int64_t> written =
      node.kind() == Kind::string ? parse_integer(node.as_string()) : std::nullopt;
  number = written ? *written : node.as_integer();
}

void read(JsonNode node, std::vector<std::string>& list) {
  node.for_each_item([&](JsonNode item) { read(item, list.emplace_back()); });
}

// Written as a block, a map arrives as a list of maps.
void read(JsonNode node, StringMap& map) {
  if (node.kind() == Kind::array) return node.for_each_item([&](JsonNode item) { read(item, map); });
  node.for_each_member([&](std::string_view key, JsonNode item) { read(item, map[std::string(key)]); });
}

Status read_option(std::string_view key, JsonNode value, RawExecConfig& config) {
  std::vector<std::string_view> names;
  bool known = false;
  try {
    for_each_field<RawExecConfig>([&](auto field) {
      names.emplace_back(field.name);
      if (key != field.name) return;
      known = true;
      if (!value.is_null()) read(value, config.*field.pointer);
    });
  } catch (const JsonMismatch& mismatch) {
    return invalid("config.{}: {}", key, mismatch.what());
  }
  if (known) return {};
  const std::string hint = did_you_mean(key, names);
  return invalid("raw_exec has no option {}{}{}", quote(key), hint.empty() ? "" : "; ", hint);
}

Status check(const RawExecConfig& config) {
  if (config.command.empty()) return invalid("config.command is missing or empty");
  if (!config.work_dir.empty() && !config.work_dir.starts_with('/')) {
    return invalid("config.work_dir must be an absolute path, not {}", quote(config.work_dir));
  }
  if (config.oom_score_adj < 0 || config.oom_score_adj > max_oom_score_adj) {
    return invalid("config.oom_score_adj must be from 0 to {}, not {}", max_oom_score_adj,
                   config.oom_score_adj);
  }
  if (!config.cgroup_v2_override.empty() && !config.cgroup_v1_override.empty()) {
    return invalid("config sets both cgroup_v1_override and cgroup_v2_override; keep one");
  }
  return {};
}

}  // namespace

Result<RawExecConfig> parse_raw_exec_config(const RawJson& json) {
  const auto document = JsonDocument::parse(json.text.empty() ? std::string_view("{}") : json.text);
  if (!document || document->root().kind() != Kind::object)
    return invalid("config must be a block of options");

  RawExecConfig config;
  Status status;
  document->root().for_each_member([&](std::string_view key, JsonNode value) {
    if (status) status = read_option(key, value, config);
  });
  if (status) status = check(config);
  if (!status) return status.error();
  return config;
}

bool matches_glob(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() <= 1) return pattern == text;
  if (!text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return text.ends_with(parts.back());
}

}  // namespace berth::drivers
