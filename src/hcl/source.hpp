#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.hpp"

namespace berth::hcl {

// A file's name and its text in UTF-8, with no byte-order mark.
class Source {
 public:
  Source(std::string name, std::string text);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

  SourcePos position(size_t offset) const;
  // Without its line ending. Lines count from 1.
  std::string_view line(int number) const;

 private:
  size_t code_points_before(size_t offset) const;

  std::string name_;
  std::string text_;
  std::vector<uint32_t> line_starts_;
  std::vector<uint32_t> milestones_;  // Code points before each fixed stride of bytes.
};

using SourceRef = std::shared_ptr<const Source>;

// Accepts UTF-8 and UTF-16, with or without a byte-order mark, and turns CRLF into LF. Null, with an
// error in `diagnostics`, if the file is too large or is not text.
SourceRef load_source(std::string name, std::string_view bytes, Diagnostics& diagnostics);

// The bytes [begin, end) of a source, which it keeps alive.
struct Range {
  SourceRef source;
  uint32_t begin = 0;
  uint32_t end = 0;

  SourcePos position() const;
  std::string_view text() const;
};

// These fill in the position and the source line.
Diagnostic error_at(const Range& range, std::string problem, std::string hint = "");
Diagnostic warning_at(const Range& range, std::string problem, std::string hint = "");

// Adds `diagnostic` unless it repeats an earlier one or max_diagnostics of its severity are there.
void report(Diagnostics& diagnostics, Diagnostic diagnostic);

}  // namespace berth::hcl
