#pragma once

#include <span>
#include <string>
#include <vector>

namespace berth {

// Lines and columns count from 1, columns in code points. Line 0 means "the file as a whole".
struct SourcePos {
  std::string file;
  int line = 0;
  int column = 0;
  bool operator==(const SourcePos&) const = default;
};

enum class Severity { error, warning };

// A fault in a user's file: where it is, what it is, and what to do.
struct Diagnostic {
  SourcePos at;
  std::string problem;
  std::string hint;
  std::string source_line;  // The text of line `at.line`, if known.
  Severity severity = Severity::error;
  bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

bool has_errors(std::span<const Diagnostic> diagnostics);

// web.nomad:12:5: unknown argument "cont"; did you mean "count"?
std::string to_string(const Diagnostic& diagnostic);

// Each diagnostic followed by its source line with a caret. Ends in a newline unless empty.
std::string render(std::span<const Diagnostic> diagnostics);

}  // namespace berth
