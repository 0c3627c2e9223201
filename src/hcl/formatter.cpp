#include "hcl/formatter.hpp"

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "hcl/expression_parser.hpp"
#include "hcl/limits.hpp"
#include "hcl/parser.hpp"
#include "hcl/runtime_references.hpp"
#include "hcl/tokens.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

using Tokens = std::span<const Token>;

constexpr size_t indent_width = 2;

// Symbols and brackets only: the same characters may be a string's text.
bool is_mark(const Token& token, std::string_view text) {
  return token.kind != TokenKind::text && token.text == text;
}

bool opens(const Token& token) {
  return token.kind == TokenKind::opening || token.kind == TokenKind::sequence_opening;
}

bool closes(const Token& token) {
  return token.kind == TokenKind::closing || token.kind == TokenKind::sequence_closing;
}

// How many more brackets open than close, up to a heredoc.
int bracket_balance(Tokens tokens) {
  int balance = 0;
  for (const Token& token : tokens) {
    if (token.kind == TokenKind::text_opening && token.text != "\"") break;
    balance += static_cast<int>(opens(token)) - static_cast<int>(closes(token));
  }
  return balance;
}

// Whether a minus that follows `before` negates, as against subtracts.
bool expects_operand(const Token* before) {
  if (before == nullptr || before->kind == TokenKind::opening) return true;
  return before->kind == TokenKind::symbol && before->text != "=>" && before->text != ".";
}

bool is_within_text(const Token& left, const Token& right) {
  using enum TokenKind;
  return left.kind == text_opening || left.kind == text || right.kind == text || right.kind == text_closing ||
         (left.kind == sequence_closing && right.kind == sequence_opening);
}

// `before` is the token in front of `left`, if there is one.
bool wants_space(const Token* before, const Token& left, const Token& right) {
  const bool after_name = left.kind == TokenKind::name;
  if (is_within_text(left, right)) return false;
  if (is_mark(left, ".") || is_mark(right, ".") || is_mark(right, ",") || is_mark(right, "...")) return false;
  if (is_mark(left, "::") || is_mark(right, "::") || (after_name && is_mark(right, "("))) return false;
  if (is_mark(left, ",")) return true;
  if (is_mark(left, "in") && before != nullptr && before->kind == TokenKind::name) return true;
  if (is_mark(right, "[") && (after_name || left.kind == TokenKind::number || closes(left))) return false;
  if (is_mark(left, "!")) return false;
  if (is_mark(left, "-")) return !expects_operand(before);

  const bool after_brace = is_mark(left, "{");
  const bool before_brace = right.kind == TokenKind::closing && right.text == "}";
  if (after_brace || before_brace) return after_brace != before_brace;
  // An object's braces stand apart from those of the sequence around it.
  if (left.kind == TokenKind::sequence_opening && is_mark(right, "{")) return true;
  if (left.kind == TokenKind::closing && left.text == "}" && right.kind == TokenKind::sequence_closing)
    return true;
  return !opens(left) && !closes(right);
}

std::string spaced(Tokens tokens) {
  std::string text;
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (i > 0 && wants_space(i > 1 ? &tokens[i - 2] : nullptr, tokens[i - 1], tokens[i])) text += ' ';
    text += tokens[i].text;
  }
  return text;
}

// Neighbouring lines have their values in one column, and their comments in another.
struct LaidOutLine {
  std::string text;
  std::string value;  // From the "=" on, unless the value goes on in the next line.
  std::string comment;
  std::string_view end;
};

// One step for each line that left brackets open, however many.
class Indentation {
 public:
  size_t of_line(int balance) {
    while (balance < 0 && !open_.empty()) {
      const int closed = std::min(-balance, open_.back());
      balance += closed;
      open_.back() -= closed;
      if (open_.back() == 0) open_.pop_back();
    }
    const size_t width = open_.size() * indent_width;
    if (balance > 0) open_.push_back(balance);
    return width;
  }

 private:
  std::vector<int> open_;
};

LaidOutLine lay_out_line(Tokens tokens, Indentation& indentation) {
  LaidOutLine line;
  const Token& last = tokens.back();
  if (last.kind == TokenKind::line_end) {
    line.end = last.text;
    tokens = tokens.first(tokens.size() - 1);
  } else if (last.kind == TokenKind::comment && tokens.size() > 1) {
    line.comment = last.text;
    tokens = tokens.first(tokens.size() - 1);
  }
  if (tokens.empty()) return line;
  line.text.assign(indentation.of_line(bracket_balance(tokens)), ' ');

  const auto equals =
      std::find_if(tokens.begin() + 1, tokens.end(), [](auto& one) { return is_mark(one, "="); });
  if (const Tokens value(equals, tokens.end()); bracket_balance(value) == 0) {
    line.value = spaced(value);
    tokens = tokens.first(tokens.size() - value.size());
  }
  line.text += spaced(tokens);
  return line;
}

// Appends `cell` to the text of each line that has one.
void align(std::span<LaidOutLine> lines, std::string LaidOutLine::* cell) {
  const auto lacks_cell = [cell](const LaidOutLine& line) { return (line.*cell).empty(); };
  for (auto first = lines.begin(); first != lines.end();) {
    first = std::find_if_not(first, lines.end(), lacks_cell);
    const std::span run(first, std::find_if(first, lines.end(), lacks_cell));
    size_t column = 0;
    for (const LaidOutLine& line : run) {
      column = std::max(column, count_graphemes(line.text));
    }
    for (LaidOutLine& line : run) {
      line.text += std::string(column - count_graphemes(line.text) + 1, ' ') + line.*cell;
    }
    first += std::ssize(run);
  }
}

bool ends_line(const Token& token) {
  return token.kind == TokenKind::line_end ||
         (token.kind == TokenKind::comment && token.text.ends_with('\n'));
}

std::string lay_out(Tokens tokens) {
  std::vector<LaidOutLine> lines;
  Indentation indentation;
  while (!tokens.empty()) {
    const auto length = static_cast<size_t>(std::ranges::find_if(tokens, ends_line) - tokens.begin()) + 1;
    const Tokens line = tokens.first(std::min(length, tokens.size()));
    lines.push_back(lay_out_line(line, indentation));
    tokens = tokens.subspan(line.size());
  }
  align(lines, &LaidOutLine::value);
  align(lines, &LaidOutLine::comment);
  std::string text;
  for (const LaidOutLine& line : lines) {
    text.append(line.text).append(line.end);
  }
  return text;
}

// A source has only LF. A file in UTF-8 keeps its CRLF.
std::string_view with_own_line_ends(const Source& source, std::string_view bytes) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  if (bytes.starts_with(mark)) bytes.remove_prefix(mark.size());
  return replace_all(bytes, "\r\n", "\n") == source.text() ? bytes : source.text();
}

}  // namespace

std::optional<std::string> format_file(std::string name, std::string_view bytes, Diagnostics& diagnostics) {
  const SourceRef source = load_source(std::move(name), bytes, diagnostics);
  if (source) parse(source, diagnostics);
  // Agent configurations have such keys, whose syntax is sound. A full list may have left out other errors.
  if (diagnostics.size() < max_diagnostics)
    std::erase_if(diagnostics, [](const Diagnostic& one) { return one.problem == dotted_key_problem; });
  if (!source || has_errors(diagnostics)) return std::nullopt;

  const std::string_view text = with_own_line_ends(*source, bytes);
  const std::vector<Token> tokens = tokenize(text);
  std::string formatted = lay_out(with_references_joined(tokens));
  // Blanks after the last token stay, or this and other formatters would disagree.
  const char* const end = tokens.empty() ? text.data() : std::to_address(tokens.back().text.end());
  formatted.append(static_cast<size_t>(std::to_address(text.end()) - end), ' ');

  // As in "1 . 5", where taking blanks away would make one number of three tokens.
  const std::vector<Token> after = tokenize(formatted);
  const auto changed = std::ranges::mismatch(tokens, after).in1;
  if (changed == tokens.end()) return formatted;
  const auto line = std::count(text.data(), changed->text.data(), '\n') + 1;
  diagnostics.push_back({.at = {source->name(), static_cast<int>(line), 1},
                         .problem = "the usual spacing would change what this line means",
                         .hint = "write an index in brackets"});
  return std::nullopt;
}

}  // namespace berth::hcl
