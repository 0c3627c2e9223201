#include "jobspec/text_position.hpp"

#include <cstdlib>
#include <optional>
#include <string>

#include "base/text.hpp"

namespace berth::jobspec {
namespace {

std::string without_hcl_escapes(std::string_view written) {
  return replace_all(replace_all(written, "$${", "${"), "%%{", "%{");
}

bool has_interpolation(std::string_view written) {
  return written.find("${") != std::string_view::npos || written.find("%{") != std::string_view::npos;
}

// An interpolation may add or remove lines, so counting them gives only a guess. The nearest line that reads
// the same is better.
std::optional<int> line_in_heredoc(const hcl::Range& heredoc, const TextPosition& position) {
  const hcl::Source& source = *heredoc.source;
  const int opening = heredoc.position().line;
  const int closing = source.position(heredoc.end - 1).line;
  const int guess = opening + position.line;
  std::optional<int> nearest;
  for (int line = opening + 1; line < closing; ++line) {
    if (trim(without_hcl_escapes(source.line(line))) != trim(position.line_text)) continue;
    if (!nearest || std::abs(line - guess) < std::abs(*nearest - guess)) nearest = line;
  }
  if (!nearest && guess < closing && has_interpolation(source.line(guess))) return guess;
  return nearest;
}

void point_into_heredoc(Diagnostic& diagnostic, const hcl::Range& heredoc, const TextPosition& position) {
  const std::optional<int> line = line_in_heredoc(heredoc, position);
  if (!line) return;
  const std::string_view written = heredoc.source->line(*line);
  diagnostic.source_line = written;
  diagnostic.at.line = *line;
  // With "<<-", the text has lost some of its indentation.
  diagnostic.at.column = written.ends_with(position.line_text)
                             ? static_cast<int>(written.size() - position.line_text.size()) + position.column
                             : static_cast<int>(written.find_first_not_of(" \t") + 1);
}

// The NAME of file("NAME"), or "".
std::string_view name_of_file_read(std::string_view expression) {
  constexpr std::string_view before = "file(\"";
  constexpr std::string_view after = "\")";
  if (!expression.starts_with(before)) return "";
  expression.remove_prefix(before.size());
  const std::string_view name = expression.substr(0, expression.find_first_of("\"\\$%"));
  return expression.substr(name.size()) == after ? name : "";
}

}  // namespace

void point_into_text(Diagnostic& diagnostic, const hcl::Range& expression, const TextPosition& position) {
  if (!expression.source) return;
  if (expression.text().starts_with("<<")) return point_into_heredoc(diagnostic, expression, position);
  if (const std::string_view name = name_of_file_read(expression.text()); !name.empty()) {
    diagnostic.at = {std::string(name), position.line, position.column};
    diagnostic.source_line = position.line_text;
  }
}

}  // namespace berth::jobspec
