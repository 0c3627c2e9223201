#include "model/references.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/json_reader.hpp"
#include "base/text.hpp"

namespace berth {
namespace {

using Kind = TemplatePiece::Kind;

bool is_name_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

bool begins_with_directive(std::string_view text) {
  if (!text.starts_with("%{")) return false;
  text.remove_prefix(std::min(text.find_first_not_of("~ ", 2), text.size()));
  return text.starts_with("if ") || text.starts_with("for ");
}

void find_needs(std::string_view text, const std::string& field, std::vector<NodeNeed>& needs) {
  while (!text.empty()) {
    const TemplatePiece piece = first_piece(text);
    text.remove_prefix(piece.length);
    if (piece.kind != Kind::reference || !is_node_variable(piece.text)) continue;
    if (std::ranges::find(needs, piece.text, &NodeNeed::variable) == needs.end()) {
      needs.push_back({std::string(piece.text), field});
    }
  }
}

void find_needs(JsonNode node, const std::string& field, std::vector<NodeNeed>& needs) {
  if (node.kind() == JsonNode::Kind::string) {
    find_needs(node.as_string(), field, needs);
  } else if (node.kind() == JsonNode::Kind::array) {
    size_t index = 0;
    node.for_each_item(
        [&](JsonNode item) { find_needs(item, fmt::format("{}[{}]", field, index++), needs); });
  } else if (node.kind() == JsonNode::Kind::object) {
    node.for_each_member([&](std::string_view key, JsonNode item) {
      const std::string below = fmt::format("{}.{}", field, key);
      find_needs(key, below, needs);
      find_needs(item, below, needs);
    });
  }
}

}  // namespace

std::string_view leading_reference(std::string_view text) {
  if (!text.starts_with("${")) return "";
  text.remove_prefix(2);
  const auto length = static_cast<size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin());
  return length < text.size() && text[length] == '}' ? text.substr(0, length) : "";
}

TemplatePiece first_piece(std::string_view text) {
  if (text.starts_with("$${") || text.starts_with("%%{")) return {Kind::literal, text.substr(1, 2), 3};
  const std::string_view name = leading_reference(text);
  if (!name.empty() && !parse_number(name)) return {Kind::reference, name, name.size() + 3};
  if (text.starts_with("${") || begins_with_directive(text)) return {Kind::expression, text, text.size()};
  const std::string_view plain = text.substr(0, text.find_first_of("$%", 1));
  return {Kind::literal, plain, plain.size()};
}

bool is_node_variable(std::string_view name) {
  return name.starts_with("attr.") || name.starts_with("meta.") || name.starts_with("node.");
}

std::vector<NodeNeed> node_needs(const Task& task) {
  std::vector<NodeNeed> needs;
  // Every evaluation asks, and most configs have no reference.
  if (task.config.text.find("${") == std::string::npos) return needs;
  if (const Result<JsonDocument> config = JsonDocument::parse(task.config.text)) {
    find_needs(config->root(), "config", needs);
  }
  // The environment may have names such as Elasticsearch's "node.name".
  std::erase_if(needs, [&](const NodeNeed& need) { return task.env.contains(need.variable); });
  return needs;
}

}  // namespace berth
