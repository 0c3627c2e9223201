#include "acl/policy.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "acl/vocabulary.hpp"
#include "base/suggest.hpp"
#include "hcl/hcl1.hpp"
#include "model/namespace.hpp"

namespace berth::acl {
namespace {

constexpr size_t longest_label = 128;
constexpr auto rule_types = std::to_array<std::string_view>(
    {"namespace", "node_pool", "host_volume", "node", "agent", "operator", "plugin", "quota"});
constexpr auto rule_keys = std::to_array<std::string_view>({"policy", "capabilities", "variables", "path"});

bool is_name_or_glob(std::string_view label) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '*';
  };
  return !label.empty() && label.size() <= longest_label && std::ranges::all_of(label, is_allowed);
}

class PolicyReader {
 public:
  explicit PolicyReader(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}

  Rules read(const hcl::Body& body) {
    for (const hcl::Attribute& attribute : body.attributes) {
      refuse_rule(attribute.name_range, attribute.name);
    }
    for (const hcl::Block& block : body.blocks) {
      if (block.type == "namespace") {
        read_named(block, rules_.namespaces);
      } else if (block.type == "node_pool") {
        read_named(block, rules_.node_pools);
      } else if (block.type == "host_volume") {
        read_named(block, rules_.host_volumes);
      } else if (std::ranges::count(rule_types, block.type) > 0) {
        read_single(block);
      } else {
        refuse_rule(block.type_range, block.type);
      }
    }
    return std::move(rules_);
  }

 private:
  void fail(const hcl::Range& range, std::string problem, std::string hint = "") {
    hcl::report(diagnostics_, hcl::error_at(range, std::move(problem), std::move(hint)));
  }

  void refuse_rule(const hcl::Range& range, const std::string& name) {
    if (std::ranges::count(rule_types, name) > 0) return fail(range, name + " must be a block");
    const std::string hint = did_you_mean(name, rule_types);
    fail(range, "unknown rule " + quote(name),
         hint.empty() ? "the rules are " + join(rule_types, ", ") : hint);
  }

  // Nomad passes these in silence, so a policy that it took must not be refused for them.
  void ignore(const hcl::Range& range, const std::string& key) {
    const bool is_misplaced = std::ranges::count(rule_keys, key) > 0;
    hcl::report(diagnostics_, hcl::warning_at(range, quote(key) + " means nothing here, and is ignored",
                                              is_misplaced ? "" : did_you_mean(key, rule_keys)));
  }

  void read_single(const hcl::Block& block) {
    if (!block.labels.empty()) return fail(block.labels.front().range, block.type + " takes no label");
    if (rules_.cluster.contains(block.type))
      return fail(block.type_range, fmt::format("a policy has only one {} rule", block.type));
    if (block.body.attributes.empty()) fail(block.type_range, block.type + " needs a policy");
    rules_.cluster[block.type] = read_capabilities(block);
  }

  void read_named(const hcl::Block& written, Grants& into) {
    for (const hcl::Block& block : hcl::with_labels(written, 1)) {
      if (block.labels.size() > 1 || (block.labels.empty() && block.type != "namespace")) {
        fail(block.type_range, block.type + " takes one label: a name or a glob");
        continue;
      }
      const std::string name =
          block.labels.empty() ? std::string(default_namespace) : block.labels.front().text;
      if (!is_name_or_glob(name)) {
        fail(block.labels.front().range, quote(name) + " is neither a name nor a glob",
             fmt::format("use up to {} letters, digits, \"-\", \"_\" and \"*\"", longest_label));
      }
      add_capabilities(into[name], read_capabilities(block));
      for (const hcl::Block& inner : block.body.blocks) {
        if (is_variables_of(block, inner)) read_variables(name, inner);
      }
    }
  }

  static bool is_variables_of(const hcl::Block& outer, const hcl::Block& inner) {
    return outer.type == "namespace" && inner.type == "variables";
  }

  void read_variables(const std::string& namespace_, const hcl::Block& variables) {
    if (std::ranges::count(variables.body.blocks, "path", &hcl::Block::type) == 0)
      return fail(variables.type_range, "variables needs at least one path block");
    for (const hcl::Attribute& attribute : variables.body.attributes) {
      ignore(attribute.name_range, attribute.name);
    }
    for (const hcl::Block& written : variables.body.blocks) {
      if (written.type != "path") {
        ignore(written.type_range, written.type);
        continue;
      }
      for (const hcl::Block& path : hcl::with_labels(written, 1)) {
        read_path(namespace_, path);
      }
    }
  }

  void read_path(const std::string& namespace_, const hcl::Block& block) {
    if (block.labels.size() != 1 || block.labels.front().text.empty())
      return fail(block.type_range, "path takes one label: a path or a glob");
    const hcl::Label& path = block.labels.front();
    if (path.text.starts_with('/')) return fail(path.range, "no variable's path starts with a slash");
    add_capabilities(rules_.variables[variable_label(namespace_, path.text)], read_capabilities(block));
  }

  Capabilities read_capabilities(const hcl::Block& block) {
    const Vocabulary& vocabulary = *vocabulary_of(block.type);
    Capabilities all;
    for (const hcl::Attribute& attribute : block.body.attributes) {
      if (attribute.name == "policy" && !vocabulary.policies.empty()) {
        add_capabilities(all, read_shorthand(vocabulary, *attribute.expression));
      } else if (attribute.name == "capabilities" && !vocabulary.capabilities.empty()) {
        add_capabilities(all, read_list(vocabulary, *attribute.expression));
      } else {
        ignore(attribute.name_range, attribute.name);
      }
    }
    for (const hcl::Block& inner : block.body.blocks) {
      if (!is_variables_of(block, inner)) ignore(inner.type_range, inner.type);
    }
    return all;
  }

  Capabilities read_shorthand(const Vocabulary& vocabulary, const hcl::Expression& expression) {
    if (expression.value.is_string() && expression.value.as_string().empty()) return {};
    std::vector<std::string_view> names;
    for (const auto& [name, list] : vocabulary.policies) {
      names.push_back(name);
    }
    const std::string name = read_word(expression, "policy", names);
    return name.empty() ? Capabilities() : spell_out(vocabulary, vocabulary.policies.at(name));
  }

  Capabilities read_list(const Vocabulary& vocabulary, const hcl::Expression& expression) {
    if (expression.form != hcl::Form::tuple) {
      fail(expression.range, "capabilities must be a list of strings");
      return {};
    }
    Capabilities all;
    for (const hcl::ExpressionRef& item : expression.operands) {
      const std::string name = read_word(*item, "capability", split(vocabulary.capabilities, ' '));
      if (!name.empty()) add_capabilities(all, spell_out(vocabulary, name));
    }
    return all;
  }

  // "" unless it is one of `known`.
  std::string read_word(const hcl::Expression& expression, std::string_view noun,
                        const std::vector<std::string_view>& known) {
    const std::optional<hcl::Value> value = hcl::constant_value(expression);
    if (!value || !value->is_string()) {
      fail(expression.range, fmt::format("a {} must be a string", noun));
      return "";
    }
    const std::string& word = value->as_string();
    if (std::ranges::count(known, word) > 0) return word;
    const std::string hint = did_you_mean(word, known);
    fail(expression.range, fmt::format("unknown {} {}", noun, quote(word)),
         hint.empty() ? "use one of " + join(known, ", ") : hint);
    return "";
  }

  Diagnostics& diagnostics_;
  Rules rules_;
};

}  // namespace

std::optional<Rules> parse_policy(std::string file_name, std::string_view text, Diagnostics& diagnostics) {
  if (text.size() > max_policy_bytes) {
    diagnostics.push_back({.at = {std::move(file_name)},
                           .problem = fmt::format("a policy is limited to {} KiB", max_policy_bytes >> 10)});
    return std::nullopt;
  }
  const hcl::SourceRef source = hcl::load_source(std::move(file_name), text, diagnostics);
  if (!source) return std::nullopt;
  const hcl::Body body = hcl::parse_hcl1(source, diagnostics);
  if (has_errors(diagnostics)) return std::nullopt;
  Rules rules = PolicyReader(diagnostics).read(body);
  if (has_errors(diagnostics)) return std::nullopt;
  return rules;
}

}  // namespace berth::acl
