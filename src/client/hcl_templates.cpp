#include "client/hcl_templates.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "hcl/evaluator.hpp"
#include "hcl/parser.hpp"

namespace berth::client {
namespace {

using hcl::Value;

constexpr int max_name_depth = 16;

// {"a.b": x} becomes {a = {b = x}}. The whole name stays as a key too, for meta["a.b"].
Value::Members nest(const StringMap& flat, int depth = 0) {
  Value::Members members;
  std::map<std::string, StringMap> below;
  for (const auto& [name, value] : flat) {
    members[name] = Value::string(value);
    const size_t dot = name.find('.');
    if (dot != std::string::npos && depth < max_name_depth)
      below[name.substr(0, dot)][name.substr(dot + 1)] = value;
  }
  for (const auto& [name, children] : below) {
    members[name] = Value::object(nest(children, depth + 1));
  }
  return members;
}

hcl::Scope scope_of(const Variables& variables) {
  const Value::Members env = nest(variables.env);
  Value::Members roots = env;
  roots["env"] = Value::object(env);
  for (auto& [name, value] : nest(variables.node)) {
    if (name.find('.') == std::string::npos) roots[name] = std::move(value);
  }
  hcl::Scope scope;
  for (auto& [name, value] : roots) {
    scope = scope.with(name, std::move(value));
  }
  return scope;
}

// In a heredoc, quotes and backslashes stand for themselves. It adds a final newline.
std::string as_heredoc(std::string_view text) {
  std::string marker = "END";
  for (int n = 0; text.find(marker) != std::string_view::npos; ++n) {
    marker = fmt::format("END{}_{}", text.size(), n);
  }
  return fmt::format("<<{0}\n{1}\n{0}\n", marker, text);
}

// The text from the ${ that the diagnostic points into, up to its closing brace.
std::string_view culprit_of(const Diagnostic& diagnostic) {
  std::string_view line = diagnostic.source_line;
  const size_t start = line.rfind("${", static_cast<size_t>(std::max(diagnostic.at.column - 1, 0)));
  if (start != std::string_view::npos) line.remove_prefix(start);
  const size_t end = line.find('}');
  return end == std::string_view::npos ? line : line.substr(0, end + 1);
}

Error explain(const Diagnostics& diagnostics, std::string_view advice) {
  for (const Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity != Severity::error) continue;
    const std::string_view hint = advice.empty() ? diagnostic.hint : advice;
    return invalid("cannot resolve {}: {}{}{}", quote(culprit_of(diagnostic)), diagnostic.problem,
                   hint.empty() ? "" : "; ", hint);
  }
  return invalid("it is not a valid template");
}

}  // namespace

Result<std::string> evaluate_template(std::string_view text, const Variables& variables) {
  Diagnostics diagnostics;
  const auto source = std::make_shared<const hcl::Source>("config", as_heredoc(text));
  const hcl::ExpressionRef expression = hcl::parse_expression(source, diagnostics);
  if (!expression) return explain(diagnostics, "to leave it to a shell, write $$${ in the job file");

  hcl::Environment sealed;
  const std::optional<Value> value =
      hcl::Evaluator(sealed, diagnostics).evaluate(*expression, scope_of(variables));
  if (!value) return Error{ErrorKind::not_found, explain(diagnostics, "").message};
  Result<std::string> result = hcl::to_text(*value);
  if (!result) return invalid("{}", result.error().message);
  if (result->ends_with('\n')) result->pop_back();
  return result;
}

}  // namespace berth::client
