#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "hcl/expression_parser.hpp"
#include "hcl/unicode.hpp"

// A template is first read as a flat list of parts, in which white space is then stripped, and only
// then nested by its directives.
namespace berth::hcl {
namespace {

enum class PartKind { text, interpolation, if_, else_, end_if, for_, end_for };

struct Part {
  PartKind kind = PartKind::text;
  size_t begin = 0;
  std::string text;          // In a heredoc, at most one line.
  ExpressionRef expression;  // For a `for`, a node that holds the names and the collection.
  bool strips_before = false;
  bool strips_after = false;
};

using Parts = std::vector<Part>;

constexpr std::string_view escape_hint = "to keep \"${\" as text, write \"$${\"";

void read_directive(Scanner& in, Part& part) {
  constexpr std::array<std::string_view, 5> keywords{"if", "else", "endif", "for", "endfor"};
  constexpr std::array kinds{PartKind::if_, PartKind::else_, PartKind::end_if, PartKind::for_,
                             PartKind::end_for};
  in.skip_lines();
  const auto* const keyword = std::ranges::find(keywords, in.peek_name());
  if (keyword == keywords.end()) {
    const std::string nearest = did_you_mean(in.peek_name(), keywords);
    in.fail_expecting("if, else, endif, for or endfor after \"%{\"",
                      nearest.empty() ? "to keep \"%{\" as text, write \"%%{\"" : nearest);
  }
  in.take_name();
  part.kind = kinds[static_cast<size_t>(keyword - keywords.begin())];
  if (part.kind == PartKind::if_) part.expression = read_expression(in, Lines::are_space);
  if (part.kind == PartKind::for_) {
    Expression loop{.form = Form::text_for};
    read_for_clause(in, loop);
    part.expression = in.finish(part.begin, std::move(loop));
  }
}

// ${ ... } or %{ ... }
Part read_sequence(Scanner& in) {
  Part part{.kind = PartKind::interpolation, .begin = in.offset()};
  const bool directive = in.take(2) == "%{";
  part.strips_before = in.accept("~");
  try {
    if (directive) {
      read_directive(in, part);
    } else {
      part.expression = read_expression(in, Lines::are_space);
    }
  } catch (SyntaxError& error) {
    if (!directive && !error.fatal && error.diagnostic.hint.empty()) error.diagnostic.hint = escape_hint;
    throw;
  }
  in.skip_lines();
  part.strips_after = in.accept("~}");
  if (!part.strips_after && !in.accept("}")) {
    in.fail_expecting(directive ? "\"}\" to close \"%{\"" : "\"}\" to close \"${\"",
                      directive ? "" : std::string(escape_hint));
  }
  return part;
}

std::string& open_text(Scanner& in, Parts& parts) {
  if (parts.empty() || parts.back().kind != PartKind::text) parts.push_back({.begin = in.offset()});
  return parts.back().text;
}

// Takes a sequence, an escaped one, or text up to the next character that may be special.
void read_content(Scanner& in, Parts& parts) {
  if (in.looking_at("${") || in.looking_at("%{")) {
    in.count_node();
    parts.push_back(read_sequence(in));
    return;
  }
  std::string& text = open_text(in, parts);
  if (in.looking_at("$${") || in.looking_at("%%{")) {
    text += in.take(3).substr(1);
  } else {
    text += in.take(in.rest().find_first_of("$%\\\"\n", 1));
  }
}

void read_escape(Scanner& in, std::string& text) {
  constexpr std::string_view letters = "nrt\"\\";
  constexpr std::string_view meanings = "\n\r\t\"\\";
  const char letter = in.peek(1);
  if (const size_t known = letters.find(letter); known != std::string_view::npos) {
    in.take(2);
    text += meanings[known];
  } else if (letter == 'u' || letter == 'U') {
    in.take(2);
    in.take_unicode_escape(letter == 'u' ? 4 : 8, text);
  } else {
    in.fail(in.offset(), "this is not a valid escape",
            R"(write \\ for a backslash; the others are \n \r \t \" \u and \U)");
  }
}

void apply_strip_markers(Parts& parts) {
  for (size_t index = 0; index < parts.size(); ++index) {
    std::string_view text = parts[index].text;
    if (index > 0 && parts[index - 1].strips_after) text = trim_leading_space(text);
    if (index + 1 < parts.size() && parts[index + 1].strips_before) text = trim_trailing_space(text);
    if (text.size() != parts[index].text.size()) parts[index].text = std::string(text);
  }
}

// For <<-: takes from every line the indentation that all but the blank ones share.
void remove_indentation(Parts& parts) {
  size_t common = SIZE_MAX;
  std::vector<std::string*> lines;
  bool at_line_start = true;
  for (Part& part : parts) {
    const std::string_view text = part.text;
    const size_t content = trim_leading_space(text).size();
    if (at_line_start && !(content == 0 && text.ends_with('\n'))) {
      common = std::min(common, count_graphemes(text.substr(0, text.size() - content)));
      lines.push_back(&part.text);
    }
    at_line_start = text.ends_with('\n');
  }
  for (std::string* line : lines) {
    line->erase(0, line->size() - skip_graphemes(*line, common).size());
  }
}

class TemplateBuilder {
 public:
  TemplateBuilder(Scanner& in, const Parts& parts) : in_(in), parts_(parts) {}

  ExpressionRef build(size_t begin) {
    if (parts_.size() == 1 && parts_.front().kind == PartKind::interpolation) {
      return in_.finish(begin, {.form = Form::interpolation, .operands = {parts_.front().expression}});
    }
    ExpressionRef whole = sequence(begin);
    if (next_ < parts_.size())
      in_.fail(parts_[next_].begin, "this directive has no matching \"if\" or \"for\"");
    return whole;
  }

 private:
  bool at(PartKind kind) const { return next_ < parts_.size() && parts_[next_].kind == kind; }

  bool accept(PartKind kind) {
    if (!at(kind)) return false;
    ++next_;
    return true;
  }

  // The parts up to the next else, endif or endfor.
  ExpressionRef sequence(size_t begin) {
    const Scanner::Level level(in_);
    Expression node{.form = Form::text};
    std::string text;
    while (at(PartKind::text) || at(PartKind::interpolation) || at(PartKind::if_) || at(PartKind::for_)) {
      const Part& part = parts_[next_++];
      text += part.text;
      if (part.kind == PartKind::text) continue;
      if (!text.empty()) node.operands.push_back(literal(begin, std::exchange(text, {})));
      node.operands.push_back(part.kind == PartKind::interpolation ? part.expression : directive(part));
    }
    if (node.operands.empty()) return literal(begin, std::move(text));
    if (!text.empty()) node.operands.push_back(literal(begin, std::move(text)));
    return in_.finish(begin, std::move(node));
  }

  ExpressionRef literal(size_t begin, std::string text) {
    return in_.finish(begin, {.value = Value::string(std::move(text))});
  }

  ExpressionRef directive(const Part& part) {
    ExpressionRef body = sequence(part.begin);
    if (part.kind == PartKind::for_) {
      if (!accept(PartKind::end_for)) in_.fail(part.begin, "this \"for\" is never closed", "add %{ endfor }");
      Expression loop = *part.expression;
      loop.operands.push_back(body);
      return in_.finish(part.begin, std::move(loop));
    }
    ExpressionRef otherwise = accept(PartKind::else_) ? sequence(part.begin) : literal(part.begin, "");
    if (!accept(PartKind::end_if)) in_.fail(part.begin, "this \"if\" is never closed", "add %{ endif }");
    return in_.finish(part.begin,
                      {.form = Form::conditional, .operands = {part.expression, body, otherwise}});
  }

  Scanner& in_;
  const Parts& parts_;
  size_t next_ = 0;
};

void warn_of_old_ending(Scanner& in, std::string_view marker) {
  in.warn(
      in.offset() - marker.size(),
      fmt::format("{} at the end of a line closed the heredoc in HCL1, but is part of its text now", marker),
      "put it on a line of its own, or pass -hcl1 to read the file the old way");
}

void read_heredoc_line(Scanner& in, std::string_view marker, Parts& parts) {
  in.count_node();
  if (!in.looking_at("${") && !in.looking_at("%{")) parts.push_back({.begin = in.offset()});
  while (!in.at_end() && in.peek() != '\n') {
    read_content(in, parts);
  }
  std::string& text = open_text(in, parts);
  if (text.ends_with(marker)) warn_of_old_ending(in, marker);
  text += in.take(1);
}

}  // namespace

ExpressionRef read_quoted_template(Scanner& in) {
  const size_t begin = in.offset();
  in.take(1);
  Parts parts;
  while (!in.accept("\"")) {
    if (in.at_end() || in.peek() == '\n') in.fail_in_string(begin);
    if (in.peek() == '\\') {
      read_escape(in, open_text(in, parts));
    } else {
      read_content(in, parts);
    }
  }
  apply_strip_markers(parts);
  return TemplateBuilder(in, parts).build(begin);
}

ExpressionRef read_heredoc_template(Scanner& in) {
  const HeredocOpening opening = in.take_heredoc_opening();
  Parts parts;
  while (trim_trailing_space(trim_leading_space(in.rest_of_line())) != opening.marker) {
    if (in.at_end()) {
      in.fail_fatally(opening.begin, "this heredoc is never closed",
                      fmt::format("end it with {} on a line of its own", opening.marker));
    }
    read_heredoc_line(in, opening.marker, parts);
  }
  in.take(in.rest_of_line().size());
  apply_strip_markers(parts);
  if (opening.indented) remove_indentation(parts);
  return TemplateBuilder(in, parts).build(opening.begin);
}

}  // namespace berth::hcl
