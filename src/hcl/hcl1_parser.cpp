#include "hcl/hcl1_parser.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/limits.hpp"
#include "hcl/scanner.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

std::optional<Number> parse_hcl1_number(std::string_view written) {
  const bool negative = written.starts_with('-');
  const std::string_view digits = written.substr(negative ? 1 : 0);
  if (digits.empty() || (!is_digit(digits.front()) && digits.front() != '.')) return std::nullopt;
  std::optional<Number> number;
  if (digits.starts_with("0x") || digits.starts_with("0X")) {
    number = Number::parse_whole(digits.substr(2), 16);
  } else if (digits.starts_with('0') && digits.find_first_of(".eE") == std::string_view::npos) {
    number = Number::parse_whole(digits, 8);
  } else {
    number = Number::parse(digits);
  }
  return number && negative ? number->negated() : number;
}

// For <<-: the closing line sets the indentation, and it is removed only if every line has it.
std::string without_indentation(std::string_view content) {
  std::vector<std::string_view> lines = split(content, '\n');
  const std::string_view indentation = lines.back().substr(0, lines.back().find_first_not_of(" \t"));
  for (std::string_view& line : lines) {
    if (!line.starts_with(indentation))
      return std::string(content.substr(0, content.find_last_not_of(" \t") + 1));
    line.remove_prefix(indentation.size());
  }
  return join(lines, "\n");
}

class Hcl1Parser {
 public:
  Hcl1Parser(Scanner& in, HeredocEnd heredoc_end) : in_(in), heredoc_end_(heredoc_end) {}

  void item(Body& body) {
    const size_t begin = in_.offset();
    const Label name = key("a setting or a block");
    if (in_.accept("=")) {
      assignment(begin, name, body);
    } else {
      Block block{.type = name.text, .type_range = name.range};
      while (in_.peek() != '{') {
        block.labels.push_back(key(block.labels.empty()
                                       ? fmt::format("\"=\" or \"{{\" after {}", quote(name.text))
                                       : "\"{\" to open the block"));
      }
      // Each label may become a level of nesting in body_as_expression().
      if (block.labels.size() > max_labels)
        in_.fail(begin, fmt::format("a block takes at most {} labels", max_labels));
      block.body = braces(begin);
      body.blocks.push_back(std::move(block));
    }
    in_.skip_lines();
    in_.accept(",");
  }

 private:
  static constexpr size_t max_labels = 4;

  Label key(std::string_view expected) {
    const size_t begin = in_.offset();
    in_.count_node();
    if (in_.peek() != '"' && in_.peek_name(true).empty()) in_.fail_expecting(expected);
    std::string text = in_.peek() == '"' ? quoted() : std::string(in_.take_name(true));
    if (text.size() > max_name_bytes)
      in_.fail(begin, fmt::format("this name is longer than the limit of {} bytes", max_name_bytes));
    Label label{std::move(text), in_.range_from(begin)};
    in_.skip_lines();
    return label;
  }

  Body braces(size_t header) {
    const size_t begin = in_.offset();
    in_.count_node();
    in_.take(1);
    Body body;
    in_.read_block(header, [&] { item(body); });
    body.range = in_.range_from(begin);
    return body;
  }

  void assignment(size_t header, const Label& name, Body& body) {
    in_.skip_lines();
    const size_t begin = in_.offset();
    std::vector<Element> elements;
    const bool is_list = in_.peek() == '[';
    if (is_list) {
      elements = list_elements();
    } else {
      elements.push_back(element(header));
    }
    if (elements.empty() ||
        std::ranges::any_of(elements, [](const Element& one) { return one.value != nullptr; })) {
      body.attributes.push_back(
          {name.text, name.range, is_list ? tuple(begin, elements) : elements.front().value});
      return;
    }
    for (Element& one : elements) {
      body.blocks.push_back(
          {.type = name.text, .type_range = name.range, .body = std::move(one.body), .assigned = true});
    }
  }

  // A value, or else the body of `{ ... }`.
  struct Element {
    ExpressionRef value;
    Body body;
  };

  Element element(size_t header) {
    const size_t begin = in_.offset();
    if (in_.peek() == '{') return {.body = braces(header)};
    if (in_.peek() == '[') return {tuple(begin, list_elements())};
    return {in_.finish(begin, {.value = scalar()})};
  }

  std::vector<Element> list_elements() {
    const Scanner::Level level(in_);
    in_.take(1);
    std::vector<Element> elements;
    bool needs_comma = false;
    for (in_.skip_lines(); !in_.accept("]"); in_.skip_lines()) {
      if (in_.accept(",")) {
        needs_comma = false;
        continue;
      }
      if (needs_comma) in_.fail_expecting("a comma or \"]\"");
      elements.push_back(element(in_.offset()));
      needs_comma = true;
    }
    return elements;
  }

  ExpressionRef tuple(size_t begin, const std::vector<Element>& elements) {
    Expression node{.form = Form::tuple};
    for (const Element& one : elements) {
      node.operands.push_back(one.value ? one.value : body_as_expression(one.body));
    }
    return in_.finish(begin, std::move(node));
  }

  Value scalar() {
    if (in_.peek() == '"') return Value::string(quoted());
    if (in_.looking_at("<<")) return Value::string(heredoc());
    if (is_digit(in_.peek()) || in_.peek() == '-' || in_.peek() == '.') return Value::number(number());
    const std::string_view word = in_.peek_name(true);
    if (word != "true" && word != "false") in_.fail_expecting("a value", hint_for(word));
    return Value::boolean(in_.take_name(true) == "true");
  }

  // For a bare word that stands where a value should.
  std::string hint_for(std::string_view word) const {
    if (word.empty()) return "";
    const bool is_type = word == "string" || word == "number" || word == "bool";
    if (is_type || word.starts_with("var.") || word.starts_with("local.") || in_.peek(word.size()) == '(')
      return "this file is read as HCL1, which has no variables or functions";
    const std::string lower = to_lower(word);
    if (lower == "true" || lower == "false") return fmt::format("write {} in lower case", lower);
    return "a string needs quotes";
  }

  Number number() {
    const size_t begin = in_.offset();
    const auto continues = [](char symbol, char before) {
      const bool exponent_sign = (symbol == '+' || symbol == '-') && (before == 'e' || before == 'E');
      return is_digit(symbol) || is_ascii_letter(symbol) || symbol == '.' || exponent_sign;
    };
    size_t length = 1;
    while (continues(in_.peek(length), in_.peek(length - 1))) {
      ++length;
    }
    const std::string_view written = in_.take(length);
    const std::optional<Number> parsed = parse_hcl1_number(written);
    if (!parsed) in_.fail(begin, fmt::format("{} is not a number", quote(written)), "a string needs quotes");
    return *parsed;
  }

  std::string quoted() {
    const size_t begin = in_.offset();
    in_.take(1);
    std::string text;
    while (!in_.accept("\"")) {
      if (in_.at_end() || in_.peek() == '\n') in_.fail_in_string(begin);
      if (in_.peek() == '\\') {
        escape(text);
      } else {
        text += in_.take(in_.looking_at("${") ? interpolation_length() : 1);
      }
    }
    return text;
  }

  // HCL1 keeps ${...} exactly as written, with any quotes and backslashes in it.
  size_t interpolation_length() const {
    const std::string_view rest = in_.rest();
    int depth = 0;
    for (size_t at = 1; at < rest.size(); ++at) {
      if (rest[at] == '{') ++depth;
      if (rest[at] == '}' && --depth == 0) return at + 1;
    }
    in_.fail(in_.offset(), "this \"${\" is never closed");
  }

  void escape(std::string& text) {
    constexpr std::string_view letters = "abfnrtv\"\\";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\"\\";
    const char letter = in_.peek(1);
    if (const size_t known = letters.find(letter); known != std::string_view::npos) {
      in_.take(2);
      text += meanings[known];
      return;
    }
    if (letter == 'u' || letter == 'U') {
      in_.take(2);
      return in_.take_unicode_escape(letter == 'u' ? 4 : 8, text);
    }
    // \x41 or \101
    constexpr size_t length = 4;
    const std::string_view written = in_.rest().substr(0, length);
    const char* const end = written.data() + written.size();
    unsigned char byte = 0;
    const auto [stopped_at, error] =
        std::from_chars(written.data() + (letter == 'x' ? 2 : 1), end, byte, letter == 'x' ? 16 : 8);
    if (error != std::errc() || stopped_at != end || written.size() != length) {
      in_.fail(in_.offset(), "this is not a valid escape", R"(write \\ for a backslash)");
    }
    in_.take(length);
    text += static_cast<char>(byte);
  }

  std::string heredoc() {
    const HeredocOpening opening = in_.take_heredoc_opening();
    const size_t begin = in_.offset();
    const std::string_view content = in_.rest();
    while (!in_.at_end()) {
      const std::string_view line = in_.rest_of_line();
      const bool alone = trim(line) == opening.marker;
      if (alone || (heredoc_end_ == HeredocEnd::any_line_end && line.ends_with(opening.marker))) {
        const std::string_view text = content.substr(0, in_.offset() - begin + line.rfind(opening.marker));
        in_.take(line.size());
        return opening.indented ? without_indentation(text) : std::string(text);
      }
      in_.take(line.size() + 1);
    }
    in_.fail_fatally(opening.begin, "this heredoc is never closed",
                     fmt::format("end it with {} on a line of its own", opening.marker));
  }

  Scanner& in_;
  HeredocEnd heredoc_end_;
};

}  // namespace

Body read_hcl1(const SourceRef& source, Diagnostics& diagnostics, HeredocEnd heredoc_end) {
  if (!source) return {};
  if (trim(source->text()).starts_with('{')) return parse_hcl1_json(source, diagnostics);
  Body body{.range = {source, 0, static_cast<uint32_t>(source->text().size())}};
  Scanner in(source, diagnostics);
  Hcl1Parser parser(in, heredoc_end);
  in.read_file([&] { parser.item(body); });
  return body;
}

}  // namespace berth::hcl
