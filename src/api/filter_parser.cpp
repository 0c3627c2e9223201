#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <optional>
#include <utility>

#include <re2/re2.h>

#include "api/filter_expression.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace berth::api {
namespace {

using Expression = Filter::Expression;
using Kind = Expression::Kind;
using Selector = std::vector<std::string>;

constexpr int64_t max_pattern_memory = int64_t{1} << 20;
constexpr std::array<std::string_view, 9> keywords{"and",      "or",      "not",   "is", "in",
                                                   "contains", "matches", "empty", "nil"};

struct BadSyntax {
  Error error;
};

bool is_letter(char c) {
  return std::isalpha(static_cast<unsigned char>(c)) != 0;
}

bool is_digit(char c) {
  return std::isdigit(static_cast<unsigned char>(c)) != 0;
}

bool is_name_character(char c) {
  return is_letter(c) || is_digit(c) || c == '_' || c == '/' || c == '-';
}

// "/Meta/a~1b" names Meta["a/b"].
Selector pointer_selector(std::string_view pointer) {
  Selector selector;
  for (const std::string_view part : split(pointer.substr(1), '/')) {
    selector.push_back(replace_all(replace_all(part, "~1", "/"), "~0", "~"));
  }
  return selector;
}

// What stands beside an operator. Only the operator tells whether it is a selector or a value.
struct Term {
  size_t start = 0;
  std::string value;
  Selector selector;  // Empty if it cannot be one.
};

// Throws Refusal.
class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  Expression parse() {
    Expression root = parse_either();
    skip_space();
    if (at_ < text_.size()) expected("\"and\", \"or\" or the end");
    return root;
  }

 private:
  Expression parse_either() { return parse_chain(Kind::either, "or", &Parser::parse_both); }
  Expression parse_both() { return parse_chain(Kind::both, "and", &Parser::parse_unary); }

  Expression parse_chain(Kind kind, std::string_view keyword, Expression (Parser::*parse_operand)()) {
    Expression chain{.kind = kind};
    do {
      chain.operands.push_back((this->*parse_operand)());
    } while (accept_word(keyword));
    if (chain.operands.size() == 1) return std::move(chain.operands.front());
    return chain;
  }

  Expression parse_unary() {
    bool negated = false;
    while (accept_word("not")) {
      negated = !negated;
    }
    Expression operand = parse_primary();
    operand.negated = operand.negated != negated;
    return operand;
  }

  Expression parse_primary() {
    if (accept("(")) return parse_nested(")");
    if (accept_word("any")) return parse_quantified(Kind::any);
    if (accept_word("all")) return parse_quantified(Kind::all);
    return parse_comparison();
  }

  Expression parse_nested(std::string_view closer) {
    if (++depth_ > max_filter_depth)
      refuse(at_ - 1, fmt::format("nested deeper than the limit of {}", max_filter_depth));
    Expression inner = parse_either();
    if (!accept(closer)) expected(fmt::format("\"and\", \"or\" or \"{}\"", closer));
    --depth_;
    return inner;
  }

  Expression parse_quantified(Kind kind) {
    Expression quantified = about(parse_term("a field"), kind);
    if (!accept_word("as")) expected("\"as\"");
    quantified.bindings.push_back(parse_binding());
    if (accept(",")) {
      const size_t start = at_;
      quantified.bindings.push_back(parse_binding());
      if (quantified.bindings.front() == quantified.bindings.back())
        refuse(start, "the two names must differ");
    }
    if (!accept("{")) expected("\"{\"");
    quantified.operands.push_back(parse_nested("}"));
    return quantified;
  }

  std::string parse_binding() {
    if (accept_word("_")) return "_";
    if (!is_letter(peek())) expected("a name");
    return std::string(take_while(is_name_character));
  }

  Expression parse_comparison() {
    const Term left = parse_term("a field or a value");
    if (accept("==")) return compare(left, Kind::equals, false);
    if (accept("!=")) return compare(left, Kind::equals, true);
    if (accept_word("is")) return parse_test(left);

    const bool negated = accept_word("not");
    if (accept_word("contains")) return compare(left, Kind::contains, negated);
    if (accept_word("matches")) return compare(left, Kind::matches, negated);
    if (!accept_word("in"))
      expected(negated ? "in, contains or matches" : "==, !=, is, in, contains or matches");
    Expression membership = about(parse_term("a field"), Kind::contains);
    membership.value = left.value;
    membership.negated = negated;
    return membership;
  }

  Expression parse_test(const Term& subject) {
    const bool negated = accept_word("not");
    const bool asks_nil = accept_word("nil");
    if (!asks_nil && !accept_word("empty")) expected("\"empty\" or \"nil\"");
    Expression test = about(subject, asks_nil ? Kind::is_nil : Kind::is_empty);
    test.negated = negated;
    return test;
  }

  Expression compare(const Term& subject, Kind kind, bool negated) {
    Expression comparison = about(subject, kind);
    const Term operand = parse_term("a value");
    comparison.negated = negated;
    comparison.value = operand.value;
    if (kind == Kind::matches) comparison.pattern = compile(operand);
    return comparison;
  }

  Expression about(const Term& subject, Kind kind) const {
    if (subject.selector.empty()) {
      refuse(subject.start,
             fmt::format("expected a field's name, without quotes, not the value {}", quote(subject.value)));
    }
    return {.kind = kind, .position = position_of(subject.start), .selector = subject.selector};
  }

  std::shared_ptr<const RE2> compile(const Term& source) {
    if (++patterns_ > max_filter_patterns) {
      refuse(source.start, fmt::format("more than the limit of {} regular expressions", max_filter_patterns));
    }
    RE2::Options options(RE2::Quiet);
    options.set_max_mem(max_pattern_memory);
    auto pattern = std::make_shared<const RE2>(source.value, options);
    if (!pattern->ok()) refuse(source.start, "bad regular expression: " + quote(pattern->error()));
    return pattern;
  }

  Term parse_term(std::string_view wanted) {
    skip_space();
    Term term{.start = at_};
    if (peek() == '"' || peek() == '`') {
      const bool may_be_pointer = peek() == '"';
      term.value = parse_string();
      if (may_be_pointer && term.value.starts_with('/')) term.selector = pointer_selector(term.value);
    } else if (is_letter(peek())) {
      term.selector = parse_selector();
      term.value = join(term.selector, ".");
    } else if (is_digit(peek()) || peek() == '-') {
      term.value = take_while([](char c) { return is_name_character(c) || c == '.'; });
      if (!parse_number(term.value))
        refuse(term.start, quote(term.value) + " is not a number; put it in double quotes");
    } else if (peek() == '\'') {
      refuse(at_, "a string goes in double quotes or backticks, not in single quotes");
    } else {
      expected(wanted);
    }
    return term;
  }

  Selector parse_selector() {
    Selector selector{std::string(take_while(is_name_character))};
    while (peek() == '.' || peek() == '[') {
      if (text_[at_++] == '[') {
        selector.push_back(parse_index());
      } else {
        if (!is_name_character(peek())) expected("a name after the dot");
        selector.emplace_back(take_while(is_name_character));
      }
    }
    return selector;
  }

  std::string parse_index() {
    skip_space();
    if (peek() != '"' && peek() != '`' && !is_digit(peek())) expected("a key in double quotes");
    std::string key = is_digit(peek()) ? std::string(take_while(is_digit)) : parse_string();
    if (!accept("]")) expected("\"]\"");
    return key;
  }

  std::string parse_string() {
    const size_t start = at_;
    const char delimiter = text_[at_++];
    std::string value;
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == delimiter) return value;
      if (c == '\\' && delimiter == '"') {
        parse_escape(value);
      } else {
        value += c;
      }
    }
    refuse(start, "this string is never closed");
  }

  // Go's escapes.
  void parse_escape(std::string& value) {
    constexpr std::string_view letters = "abfnrtv\\\"";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\\"";
    const size_t start = at_ - 1;
    const char letter = peek();
    if (const size_t known = letters.find(letter); known != std::string_view::npos) {
      ++at_;
      value += meanings[known];
      return;
    }

    const bool unicode = letter == 'u' || letter == 'U';
    std::optional<uint32_t> code;
    if (is_digit(letter)) code = take_code(0, 3, 8);
    if (letter == 'x') code = take_code(1, 2, 16);
    if (unicode) code = take_code(1, letter == 'u' ? 4 : 8, 16);
    const bool surrogate = code >= 0xd800U && code <= 0xdfffU;
    if (!code || surrogate || *code > (unicode ? 0x10ffffU : 0xffU)) {
      refuse(start, "unknown escape; double the backslash, or put the string in backticks");
    }
    if (unicode) return append_utf8(value, *code);
    value += static_cast<char>(*code);
  }

  std::optional<uint32_t> take_code(size_t skipped, size_t length, int base) {
    const std::string_view digits = text_.substr(at_ + skipped, length);
    const char* const end = digits.data() + digits.size();
    uint32_t code = 0;
    if (digits.size() != length || std::from_chars(digits.data(), end, code, base).ptr != end)
      return std::nullopt;
    at_ += skipped + length;
    return code;
  }

  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }

  std::string_view take_while(bool (*belongs)(char)) {
    const size_t start = at_;
    while (belongs(peek())) {
      ++at_;
    }
    return text_.substr(start, at_ - start);
  }

  void skip_space() {
    take_while([](char c) { return std::isspace(static_cast<unsigned char>(c)) != 0; });
  }

  bool accept(std::string_view symbol) {
    skip_space();
    if (!text_.substr(at_).starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  bool accept_word(std::string_view word) {
    const size_t start = at_;
    if (accept(word) && !is_name_character(peek()) && peek() != '.' && peek() != '[') return true;
    at_ = start;
    skip_space();
    return false;
  }

  size_t position_of(size_t byte) const {
    const auto starts_character = [](unsigned char c) { return (c & 0xc0U) != 0x80U; };
    return 1 + static_cast<size_t>(std::ranges::count_if(text_.substr(0, byte), starts_character));
  }

  [[noreturn]] void expected(std::string_view what) {
    const size_t start = at_;
    if (start == text_.size()) refuse(start, fmt::format("expected {}, but the filter ends", what));
    std::string_view found = take_while(is_name_character);
    const bool is_keyword = std::ranges::find(keywords, found) != keywords.end();
    const std::string hint = found.empty() || is_keyword ? "" : did_you_mean(to_lower(found), keywords);
    if (found.empty()) found = text_.substr(start, first_code_point(text_.substr(start)).length);
    refuse(start, fmt::format("expected {}, not {}{}{}", what, quote(found), hint.empty() ? "" : "; ", hint));
  }

  [[noreturn]] void refuse(size_t byte, std::string_view problem) const {
    throw BadSyntax{filter_error(position_of(byte), problem)};
  }

  std::string_view text_;
  size_t at_ = 0;
  int depth_ = 0;
  int patterns_ = 0;
};

}  // namespace

Result<Expression> parse_filter(std::string_view text) {
  if (text.size() > max_filter_bytes)
    return invalid("the filter is longer than the limit of {} bytes", max_filter_bytes);
  try {
    return Parser(text).parse();
  } catch (const BadSyntax& refusal) {
    return refusal.error;
  }
}

Error filter_error(size_t position, std::string_view problem) {
  return invalid("filter, at character {}: {}", position, problem);
}

}  // namespace berth::api
