#include "support.hpp"

#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/dynamic.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/value_json.hpp"

namespace berth::hcl {
namespace {

std::string show(const Body& body, const Scope& scope, Evaluator& evaluator) {
  std::vector<std::string> items;
  for (const Attribute& attribute : body.attributes) {
    const std::optional<Value> value = evaluator.evaluate(*attribute.expression, scope);
    const Result<std::string> json = value_to_json(value.value_or(Value()));
    items.push_back(attribute.name + "=" + (value && json ? *json : "?"));
  }
  for (const ExpandedBlock& block : expand_blocks(body, scope, evaluator)) {
    if (is_variable_block(block.type)) continue;
    items.push_back(block.type + (block.assigned ? " =" : ""));
    for (const Label& label : block.labels) {
      items.push_back(quote(label.text));
    }
    items.push_back("{" + show(*block.body, block.scope, evaluator) + "}");
  }
  return join(items, " ");
}

void finish(Outcome& outcome, const Body& body, const VariableInputs& inputs, Environment& environment) {
  if (has_errors(outcome.diagnostics)) return;
  Evaluator evaluator(environment, outcome.diagnostics);
  outcome.content = show(body, bind_variables(body, inputs, evaluator), evaluator);
}

}  // namespace

Result<std::string> FakeEnvironment::read_file(const std::string& path, size_t max_bytes) {
  const auto found = files.find(path);
  if (found == files.end() || found->second.size() > max_bytes) return not_found("cannot read {}", path);
  return found->second;
}

Result<FileKind> FakeEnvironment::file_kind(const std::string& path) {
  if (files.contains(path)) return FileKind::regular;
  return list_directory(path)->empty() ? FileKind::missing : FileKind::directory;
}

Result<std::vector<std::string>> FakeEnvironment::list_directory(const std::string& path) {
  const std::string prefix = path == "." ? "" : path + "/";
  std::set<std::string> names;
  for (const auto& [name, content] : files) {
    if (name.starts_with(prefix) && (!prefix.empty() || !name.starts_with('/'))) {
      names.insert(name.substr(prefix.size(), name.find('/', prefix.size()) - prefix.size()));
    }
  }
  return std::vector<std::string>(names.begin(), names.end());
}

std::string Outcome::messages() const {
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics) {
    lines.push_back(to_string(diagnostic));
  }
  return join(lines, "\n");
}

Outcome run_file(std::string_view text, const VariableInputs& inputs, ParseOptions options) {
  Outcome outcome;
  FakeEnvironment environment;
  finish(outcome, parse_file("f", text, outcome.diagnostics, options), inputs, environment);
  return outcome;
}

Outcome run_agent_config(std::string_view text) {
  Outcome outcome;
  Environment sealed;
  finish(outcome, parse_hcl1(load_source("f", text, outcome.diagnostics), outcome.diagnostics), {}, sealed);
  return outcome;
}

std::string evaluate_text(std::string_view expression, Environment& environment) {
  Outcome outcome;
  finish(outcome, parse_file("f", fmt::format("x = {}", expression), outcome.diagnostics), {}, environment);
  return has_errors(outcome.diagnostics) ? "error: " + outcome.messages() : outcome.content.substr(2);
}

std::string evaluate_text(std::string_view expression) {
  FakeEnvironment environment;
  return evaluate_text(expression, environment);
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t made = 0; made < count; ++made) {
    result += text;
  }
  return result;
}

}  // namespace berth::hcl
