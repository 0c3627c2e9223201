#include "client/interpolation.hpp"

#include <vector>

#include "base/json.hpp"
#include "base/suggest.hpp"
#include "client/hcl_templates.hpp"
#include "model/references.hpp"

namespace berth::client {
namespace {

constexpr size_t max_resolved_bytes = size_t{8} << 20;

Error undefined(std::string_view name, const Variables& variables) {
  const bool is_of_node = is_node_variable(name);
  std::vector<std::string_view> names;
  for (const auto& [known, value] : is_of_node ? variables.node : variables.env) {
    names.push_back(known);
  }
  std::string hint = did_you_mean(name, names);
  if (hint.empty() && !is_of_node)
    hint = fmt::format("to leave it to a shell, write ${} without braces", name);
  return not_found("${{{}}} is not defined {}{}{}", name,
                   is_of_node ? "on this node" : "in the task's environment", hint.empty() ? "" : "; ", hint);
}

std::string_view variable_in(const TemplatePiece& reference) {
  return reference.text.starts_with("env.") ? reference.text.substr(4) : reference.text;
}

// Plain references are resolved here, since names such as attr.driver.docker and attr.driver.docker.version
// can both have values, which HCL's objects cannot express.
Result<std::string> resolve_piece(const TemplatePiece& piece, const Variables& variables) {
  if (piece.kind == TemplatePiece::Kind::literal) return std::string(piece.text);
  if (piece.kind == TemplatePiece::Kind::expression) return evaluate_template(piece.text, variables);
  const std::string* value = variables.find(variable_in(piece));
  if (value == nullptr) return undefined(piece.text, variables);
  return *value;
}

class ConfigResolver {
 public:
  explicit ConfigResolver(const Variables& variables) : variables_(variables) {}

  Result<RawJson> run(JsonNode root, std::optional<Lack>* lack) {
    write(root, "config");
    if (lack != nullptr && !lacks_.empty() && lacks_.size() == problems_.size()) *lack = lacks_.front();
    if (!problems_.empty()) return invalid("{}", join(problems_, ". "));
    return RawJson{out_.take()};
  }

 private:
  static constexpr size_t max_problems = 5;

  void write(JsonNode node, const std::string& path) {
    if (out_.size() > max_resolved_bytes && problems_.empty()) {
      problems_.push_back(fmt::format("config grows past {} MiB", max_resolved_bytes >> 20));
    }
    if (problems_.size() >= max_problems || out_.size() > max_resolved_bytes) return;
    switch (node.kind()) {
      case JsonNode::Kind::string:
        return out_.string(resolve(node.as_string(), path));
      case JsonNode::Kind::array:
        return write_array(node, path);
      case JsonNode::Kind::object:
        return write_object(node, path);
      default:
        return write_json(out_, node.to_raw());
    }
  }

  void write_array(JsonNode node, const std::string& path) {
    size_t index = 0;
    out_.begin_array();
    node.for_each_item([&](JsonNode item) { write(item, fmt::format("{}[{}]", path, index++)); });
    out_.end_array();
  }

  void write_object(JsonNode node, const std::string& path) {
    out_.begin_object();
    node.for_each_member([&](std::string_view key, JsonNode item) {
      const std::string below = fmt::format("{}.{}", path, key);
      out_.key(resolve(key, below));
      write(item, below);
    });
    out_.end_object();
  }

  std::string resolve(std::string_view text, const std::string& path) {
    std::string resolved;
    while (!text.empty()) {
      const TemplatePiece piece = first_piece(text);
      Result<std::string> value = resolve_piece(piece, variables_);
      if (value && resolved.size() + value->size() > max_resolved_bytes)
        value = invalid("it grows past {} MiB", max_resolved_bytes >> 20);
      if (!value) {
        problems_.push_back(value.error().within(path).message);
        note_lack(piece, value.error(), path);
        return "";
      }
      resolved += *value;
      text.remove_prefix(piece.length);
    }
    return resolved;
  }

  void note_lack(const TemplatePiece& piece, const Error& error, const std::string& path) {
    if (error.kind != ErrorKind::not_found) return;
    if (piece.kind == TemplatePiece::Kind::expression) {
      lacks_.push_back({quote(piece.text), "", path});
    } else if (!is_node_variable(piece.text)) {
      lacks_.push_back({fmt::format("${{{}}}", piece.text), std::string(variable_in(piece)), path});
    }
  }

  const Variables& variables_;
  JsonWriter out_;
  std::vector<std::string> problems_;
  std::vector<Lack> lacks_;
};

}  // namespace

const std::string* Variables::find(std::string_view name) const {
  for (const StringMap* source : {&node, &env}) {
    if (const auto found = source->find(name); found != source->end()) return &found->second;
  }
  return nullptr;
}

StringMap node_variables(const Node& node, const std::string& region) {
  StringMap variables{
      {"node.unique.id", node.id},     {"node.unique.name", node.name}, {"node.datacenter", node.datacenter},
      {"node.class", node.node_class}, {"node.pool", node.node_pool},   {"node.region", region},
  };
  for (const auto& [name, value] : node.attributes) {
    variables["attr." + name] = value;
  }
  for (const auto& [name, value] : node.meta) {
    variables["meta." + name] = value;
  }
  return variables;
}

std::string substitute(std::string_view text, const Variables& variables) {
  std::string result;
  // Past the limit the text is of no use to a process, and its start is refused.
  while (!text.empty() && result.size() <= max_resolved_bytes) {
    const std::string_view name = leading_reference(text);
    const std::string* value = name.empty() ? nullptr : variables.find(name);
    result += value != nullptr ? std::string_view(*value) : text.substr(0, 1);
    text.remove_prefix(value != nullptr ? name.size() + 3 : 1);
  }
  return result;
}

Result<RawJson> resolve_config(const RawJson& config, const Variables& variables, std::optional<Lack>* lack) {
  if (config.text.empty()) return config;
  const Result<JsonDocument> document = JsonDocument::parse(config.text);
  if (!document) return invalid("config: {}", document.error().message);
  return ConfigResolver(variables).run(document->root(), lack);
}

}  // namespace berth::client
