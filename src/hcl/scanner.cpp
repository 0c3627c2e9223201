#include "hcl/scanner.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "hcl/limits.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

constexpr size_t npos = std::string_view::npos;

bool is_curly_quote(char32_t code) {
  return code >= 0x2018 && code <= 0x201f;
}

// A character that word processors and web pages slip into a file.
struct Impostor {
  std::string name;
  std::string hint;
};

std::optional<Impostor> identify_impostor(std::string_view text) {
  const CodePoint point = first_code_point(text);
  const char32_t code = point.code;
  const std::string_view shown = text.substr(0, point.length);
  const std::string number = fmt::format("U+{:04X}", static_cast<uint32_t>(code));
  if (is_curly_quote(code)) {
    return Impostor{fmt::format("the curly quote {} ({})", shown, number),
                    "use straight quotes (\") instead"};
  }
  if (code == 0xa0 || code == 0x202f || code == 0x2007) {
    return Impostor{fmt::format("a non-breaking space ({})", number), "use an ordinary space instead"};
  }
  if (code >= 0x2010 && code <= 0x2015) {
    return Impostor{fmt::format("the dash {} ({})", shown, number), "use a hyphen (-) instead"};
  }
  if (code == '\r')
    return Impostor{"a carriage return with no line feed", "save the file with LF or CRLF line ends"};
  const bool invisible = (code >= 0x200b && code <= 0x200f) || code == 0x2060 || code == 0xfeff;
  if (invisible || code == 0x7f ||
      (code != '\n' && (code < ' ' || is_space(code)) && code != ' ' && code != '\t')) {
    return Impostor{fmt::format("the invisible character {}", number), "delete it"};
  }
  if (text.starts_with("```")) return Impostor{"a Markdown code fence", "delete this line"};
  if (code == '\'') return Impostor{"a single quote", "strings take double quotes (\")"};
  return std::nullopt;
}

// Whether `offset` lies in a placeholder of Levant, Nomad Pack, Jinja or the like.
bool is_in_placeholder(std::string_view text, size_t offset) {
  constexpr size_t reach = 80;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> marks{
      {{"[[", "]]"}, {"{{", "}}"}, {"{%", "%}"}}};
  const size_t first = offset - std::min(offset, reach);
  const std::string_view near = text.substr(first, 2 * reach);
  const size_t at = offset - first;
  return std::ranges::any_of(marks, [&](const auto& mark) {
    const size_t opening = near.rfind(mark.first, at);
    const size_t closing = near.find(mark.second, opening);
    if (closing == npos || closing < at || near.find('\n', opening) < closing) return false;
    // "[[1], [2]]" is a list of lists.
    return std::string_view(" -.").find(near[opening + mark.first.size()]) != npos;
  });
}

size_t name_length(std::string_view text, bool with_dots) {
  size_t length = 0;
  while (length < text.size()) {
    const CodePoint point = first_code_point(text.substr(length));
    const bool fits = length == 0 ? starts_identifier(point.code)
                                  : continues_identifier(point.code) || (with_dots && point.code == '.');
    if (!fits) break;
    length += point.length;
  }
  return length;
}

// Whether the text starts like `name =`, `name {` or `name "label"`.
bool looks_like_item(std::string_view text) {
  const size_t length = name_length(text, true);
  const size_t next = text.find_first_not_of(" \t", length);
  return length > 0 && next != npos && std::string_view("={\"").find(text[next]) != npos;
}

}  // namespace

Scanner::Scanner(SourceRef source, Diagnostics& diagnostics)
    : source_(std::move(source)), text_(source_->text()), diagnostics_(diagnostics) {}

std::string_view Scanner::take(size_t count) {
  const std::string_view taken = rest().substr(0, count);
  offset_ += taken.size();
  if (!taken.empty()) taken_end_ = offset_;
  return taken;
}

bool Scanner::accept(std::string_view symbol) {
  if (!looking_at(symbol)) return false;
  take(symbol.size());
  return true;
}

void Scanner::skip_spaces() {
  while (true) {
    if (peek() == ' ' || peek() == '\t') {
      ++offset_;
    } else if (peek() == '#' || (peek() == '/' && peek(1) == '/')) {
      offset_ += rest_of_line().size();
    } else if (peek() == '/' && peek(1) == '*') {
      const size_t end = text_.find("*/", offset_ + 2);
      if (end == npos) fail_fatally(offset_, "this comment is never closed", "end it with */");
      offset_ = end + 2;
    } else {
      return;
    }
  }
}

void Scanner::skip_lines() {
  for (skip_spaces(); peek() == '\n'; skip_spaces()) {
    ++offset_;
  }
}

std::string_view Scanner::peek_name(bool with_dots) const {
  const size_t length = name_length(rest(), with_dots);
  if (length > max_name_bytes) {
    fail_fatally(offset_, fmt::format("this name is longer than the limit of {} bytes", max_name_bytes));
  }
  return rest().substr(0, length);
}

void Scanner::take_unicode_escape(size_t digits, std::string& text) {
  const std::string_view written = rest().substr(0, digits);
  uint32_t code = 0;
  const char* const end = std::from_chars(written.data(), written.data() + written.size(), code, 16).ptr;
  if (end != written.data() + digits) {
    fail(offset_ - 2, fmt::format("this escape needs {} hexadecimal digits", digits));
  }
  if (code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) {
    fail(offset_ - 2, fmt::format("U+{:04X} is not a Unicode character", code));
  }
  take(digits);
  append_utf8(text, code);
}

HeredocOpening Scanner::take_heredoc_opening() {
  HeredocOpening opening{.begin = offset_};
  take(2);
  opening.indented = accept("-");
  opening.marker = take_name();
  if (opening.marker.empty()) fail_expecting("a heredoc marker such as EOF", "it takes no quotes or spaces");
  while (accept(" ") || accept("\t")) {
  }
  if (!accept("\n")) fail_expecting("the end of the line after the heredoc marker");
  return opening;
}

Range Scanner::range_from(size_t begin) const {
  return {source_, static_cast<uint32_t>(begin), static_cast<uint32_t>(std::max(begin, taken_end_))};
}

size_t Scanner::indentation_at(size_t offset) const {
  // Bounded, so that many blocks on one endless line stay cheap.
  constexpr size_t reach = 256;
  const size_t first = offset - std::min(offset, reach);
  std::string_view line = text_.substr(first, offset - first);
  line.remove_prefix(line.rfind('\n') + 1);
  return std::min(line.size(), line.find_first_not_of(" \t"));
}

void Scanner::fail(size_t at, std::string problem, std::string hint) const {
  throw SyntaxError{error_at(range_from(at), std::move(problem), std::move(hint))};
}

void Scanner::fail_fatally(size_t at, std::string problem, std::string hint) const {
  throw SyntaxError{error_at(range_from(at), std::move(problem), std::move(hint)), true};
}

void Scanner::fail_expecting(std::string_view expected, std::string hint) const {
  if (at_end())
    fail(taken_end_, fmt::format("expected {}, found the end of the file", expected), std::move(hint));
  if (is_in_placeholder(text_, offset_))
    hint =
        "this looks like a template for another tool, such as Levant, Nomad Pack or Jinja; render it first";
  std::string found;
  if (std::optional<Impostor> impostor = identify_impostor(rest())) {
    found = std::move(impostor->name);
    hint = std::move(impostor->hint);
  } else if (peek() == '\n') {
    found = "the end of the line";
  } else if (peek() == '"') {
    found = "a string";
  } else {
    found = quote(rest().substr(0, std::max(name_length(rest(), false), first_code_point(rest()).length)));
  }
  fail(offset_, fmt::format("expected {}, found {}", expected, found), std::move(hint));
}

void Scanner::fail_in_string(size_t opening_quote) const {
  for (size_t at = opening_quote; at < offset_; ++at) {
    const CodePoint point = first_code_point(text_.substr(at));
    if (!is_curly_quote(point.code)) continue;
    fail(at, fmt::format("the curly quote {} does not close a string", text_.substr(at, point.length)),
         "use straight quotes (\") instead");
  }
  fail(opening_quote, "this string is not closed on its line",
       "add the closing quote, or use a heredoc for several lines");
}

void Scanner::warn(size_t at, std::string problem, std::string hint) {
  report(diagnostics_, warning_at(range_from(at), std::move(problem), std::move(hint)));
}

void Scanner::complain(Diagnostic diagnostic) {
  report(diagnostics_, std::move(diagnostic));
}

void Scanner::count_node() {
  if (++nodes_ <= max_syntax_nodes) return;
  fail_fatally(offset_, fmt::format("the file has more than the limit of {} blocks and expressions",
                                    max_syntax_nodes));
}

ExpressionRef Scanner::finish(size_t begin, Expression expression) {
  count_node();
  expression.range = range_from(begin);
  for (const ExpressionRef& operand : expression.operands) {
    expression.height = std::max(expression.height, operand->height + 1);
  }
  if (expression.height > max_nesting) {
    fail_fatally(begin,
                 fmt::format("this expression is nested deeper than the limit of {} levels", max_nesting));
  }
  return std::make_shared<const Expression>(std::move(expression));
}

Scanner::Level::Level(Scanner& scanner) : scanner_(scanner) {
  if (scanner.depth_ >= max_nesting) {
    scanner.fail_fatally(scanner.offset_,
                         fmt::format("this is nested deeper than the limit of {} levels", max_nesting));
  }
  ++scanner.depth_;
}

void Scanner::read_file(const std::function<void()>& read_item) {
  try {
    for (read_items(read_item); !at_end(); read_items(read_item)) {
      // After an error, braces that do not pair up are most likely its echo.
      if (errors_++ == 0) complain(error_at(range_from(offset_), "this \"}\" closes nothing"));
      take(1);
    }
  } catch (const SyntaxError& error) {
    complain(error.diagnostic);
  }
}

void Scanner::read_block(size_t header, const std::function<void()>& read_item) {
  const Level level(*this);
  read_items(read_item);
  if (accept("}")) {
    if (suspect_header_ == npos && indentation_at(offset_ - 1) < indentation_at(header))
      suspect_header_ = header;
  } else if (errors_++ == 0) {
    complain(error_at(range_from(suspect_header_ == npos ? header : suspect_header_),
                      "this block is never closed", "add its \"}\""));
  }
}

void Scanner::read_items(const std::function<void()>& read_item) {
  for (skip_lines(); !at_end() && peek() != '}'; skip_lines()) {
    const size_t begin = offset_;
    try {
      read_item();
    } catch (SyntaxError& error) {
      error.fatal = error.fatal || ++errors_ >= max_diagnostics;
      if (error.fatal) throw;
      complain(error.diagnostic);
      skip_broken_item(begin, offset_);
    }
  }
}

// Reads the item again, forgivingly, and stops at the next item or at the `}` of the enclosing block.
// A bracket that is never closed is given up where the indentation shows that a new item starts.
void Scanner::skip_broken_item(size_t begin, size_t error_offset) {
  const size_t indentation = indentation_at(begin);
  int braces = 0;
  int brackets = 0;
  for (offset_ = begin; !at_end(); skip_spaces()) {
    const char symbol = peek();
    if (symbol == '}' && braces == 0) return;
    if (symbol == '{' || symbol == '}') braces += symbol == '{' ? 1 : -1;
    if (symbol == '[' || symbol == '(') ++brackets;
    if (symbol == ']' || symbol == ')') --brackets;
    skip_broken_token();
    if (symbol != '\n' || braces > 0) continue;
    skip_lines();
    if (offset_ < error_offset) continue;
    const bool starts_item = looks_like_item(rest());
    if (starts_item && (brackets <= 0 || indentation_at(offset_) <= indentation)) return;
  }
}

void Scanner::skip_broken_token() {
  if (accept("\"")) {
    while (!at_end() && peek() != '\n' && !accept("\"")) {
      take(peek() == '\\' && peek(1) != '\n' ? 2 : 1);
    }
  } else if (accept("<<")) {
    while (accept("-") || accept(" ") || accept("'") || accept("\"")) {
    }
    const std::string_view marker = take_name();
    bool closed = marker.empty();
    while (!closed && !at_end()) {
      take(rest_of_line().size() + 1);
      closed = trim(rest_of_line()) == marker;
    }
  } else {
    take(1);
  }
}

}  // namespace berth::hcl
