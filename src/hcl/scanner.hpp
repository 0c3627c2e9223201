#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "base/diagnostic.hpp"
#include "hcl/source.hpp"
#include "hcl/syntax.hpp"

namespace berth::hcl {

// Thrown inside the parsers and caught by them.
struct SyntaxError {
  Diagnostic diagnostic;
  bool fatal = false;  // Nothing after it can be read.
};

struct HeredocOpening {
  size_t begin = 0;
  std::string_view marker;
  bool indented = false;
};

// A cursor over a source, with what HCL1 and HCL2 share: comments, names, limits and recovery.
class Scanner {
 public:
  Scanner(SourceRef source, Diagnostics& diagnostics);

  size_t offset() const { return offset_; }
  bool at_end() const { return offset_ >= text_.size(); }
  std::string_view rest() const { return text_.substr(offset_); }
  std::string_view rest_of_line() const { return rest().substr(0, rest().find('\n')); }
  // Zero past the end.
  char peek(size_t ahead = 0) const { return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0'; }
  bool looking_at(std::string_view symbol) const { return rest().starts_with(symbol); }

  std::string_view take(size_t count);
  bool accept(std::string_view symbol);
  // Comments count as space. Only skip_lines() passes the end of a line.
  void skip_spaces();
  void skip_lines();

  // The identifier at the cursor, or "". HCL1 allows dots in it.
  std::string_view peek_name(bool with_dots = false) const;
  std::string_view take_name(bool with_dots = false) { return take(peek_name(with_dots).size()); }
  // After a backslash and its letter: `digits` hexadecimal digits that give a character.
  void take_unicode_escape(size_t digits, std::string& text);
  // From `<<` to the start of the next line.
  HeredocOpening take_heredoc_opening();

  // From `begin` to the end of what was last taken, leaving out space that was skipped since.
  Range range_from(size_t begin) const;
  // The number of blanks that start the line which holds `offset`.
  size_t indentation_at(size_t offset) const;

  [[noreturn]] void fail(size_t at, std::string problem, std::string hint = "") const;
  [[noreturn]] void fail_fatally(size_t at, std::string problem, std::string hint = "") const;
  // "expected ..., found ..." at the cursor.
  [[noreturn]] void fail_expecting(std::string_view expected, std::string hint = "") const;
  [[noreturn]] void fail_in_string(size_t opening_quote) const;
  void warn(size_t at, std::string problem, std::string hint);
  // Reports an error that does not disturb parsing.
  void complain(Diagnostic diagnostic);

  void count_node();
  // Counts the node and works out its height. Its range runs from `begin`.
  ExpressionRef finish(size_t begin, Expression expression);

  // Holds one level of nesting for as long as it lives.
  class Level {
   public:
    explicit Level(Scanner& scanner);
    ~Level() { --scanner_.depth_; }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;

   private:
    Scanner& scanner_;
  };

  // Each calls `read_item` for every item. After an error they report it and go on with the next.
  void read_file(const std::function<void()>& read_item);
  // From after the block's `{` to after its `}`. The block's type is at `header`.
  void read_block(size_t header, const std::function<void()>& read_item);

 private:
  void read_items(const std::function<void()>& read_item);
  void skip_broken_item(size_t begin, size_t error_offset);
  void skip_broken_token();

  SourceRef source_;
  std::string_view text_;
  Diagnostics& diagnostics_;
  size_t offset_ = 0;
  size_t taken_end_ = 0;
  size_t nodes_ = 0;
  size_t errors_ = 0;
  int depth_ = 0;
  // The first block whose `}` is indented less than its header: the likely one to lack its own.
  size_t suspect_header_ = std::string_view::npos;
};

}  // namespace berth::hcl
