#include "base/diagnostic.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace berth {
namespace {

// The source line and a caret under the column. A long line is cut to the part around the caret.
std::string excerpt(const Diagnostic& diagnostic) {
  constexpr int reach = 80;
  const int first = std::max(1, diagnostic.at.column - reach);
  const int last = std::max(diagnostic.at.column, reach) + reach;
  std::string shown = first > 1 ? "..." : "";
  std::string indent(shown.size(), ' ');
  std::string_view rest = diagnostic.source_line;
  for (int column = 1; !rest.empty() && column <= last; ++column) {
    const CodePoint point = first_code_point(rest);
    rest.remove_prefix(point.length);
    if (column < first) continue;
    const bool control = point.code < ' ' && point.code != '\t';
    append_utf8(shown, control ? U'\ufffd' : point.code);
    if (column < diagnostic.at.column) indent += point.code == '\t' ? '\t' : ' ';
  }
  if (!rest.empty()) shown += "...";
  return fmt::format("{:5} | {}\n{:5} | {}^\n", diagnostic.at.line, shown, "", indent);
}

}  // namespace

bool has_errors(std::span<const Diagnostic> diagnostics) {
  return std::ranges::any_of(diagnostics, [](const Diagnostic& d) { return d.severity == Severity::error; });
}

std::string to_string(const Diagnostic& diagnostic) {
  const auto& [file, line, column] = diagnostic.at;
  std::string text = line > 0 ? fmt::format("{}:{}:{}", file, line, column) : file;
  if (!text.empty()) text += ": ";
  if (diagnostic.severity == Severity::warning) text += "warning: ";
  text += diagnostic.problem;
  if (!diagnostic.hint.empty()) text += "; " + diagnostic.hint;
  return text;
}

std::string render(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    text += to_string(diagnostic) + "\n";
    if (!diagnostic.source_line.empty()) text += excerpt(diagnostic);
  }
  return text;
}

}  // namespace berth
