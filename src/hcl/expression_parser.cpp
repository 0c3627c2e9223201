#include "hcl/expression_parser.hpp"

#include <array>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

struct BinaryOperator {
  std::string_view symbol;
  Operator op;
  int precedence;
};

// A symbol comes before any that is its prefix.
constexpr std::array<BinaryOperator, 13> binary_operators{{
    {"||", Operator::logical_or, 1},
    {"&&", Operator::logical_and, 2},
    {"==", Operator::equal, 3},
    {"!=", Operator::not_equal, 3},
    {"<=", Operator::less_equal, 4},
    {">=", Operator::greater_equal, 4},
    {"<", Operator::less, 4},
    {">", Operator::greater, 4},
    {"+", Operator::add, 5},
    {"-", Operator::subtract, 5},
    {"*", Operator::multiply, 6},
    {"/", Operator::divide, 6},
    {"%", Operator::modulo, 6},
}};

size_t number_length(const Scanner& in) {
  const auto past_digits = [&](size_t at) {
    while (is_digit(in.peek(at))) {
      ++at;
    }
    return at;
  };
  const auto past_exponent = [&](size_t at) {
    if (in.peek(at) != 'e' && in.peek(at) != 'E') return at;
    const size_t digits = at + (in.peek(at + 1) == '+' || in.peek(at + 1) == '-' ? 2 : 1);
    return is_digit(in.peek(digits)) ? past_digits(digits) : at;
  };
  const size_t whole = past_digits(0);
  if (in.peek(whole) != '.') return past_exponent(whole);
  const size_t length = past_exponent(past_digits(whole + 1));
  return length == whole + 1 ? whole : length;
}

class ExpressionParser {
 public:
  ExpressionParser(Scanner& in, Lines lines) : in_(in), lines_(lines) {}

  ExpressionRef expression() {
    const Scanner::Level level(in_);
    const size_t begin = next();
    ExpressionRef condition = binary(1);
    if (!accept("?")) return condition;
    ExpressionRef if_true = expression();
    expect(":", "\":\" and the value to use if the condition is false");
    ExpressionRef if_false = expression();
    return in_.finish(begin, {.form = Form::conditional, .operands = {condition, if_true, if_false}});
  }

  void for_clause(Expression& loop) {
    loop.name = name("a name for each value after \"for\"");
    if (accept(",")) {
      loop.key_name = std::move(loop.name);
      loop.name = name("a name for each value after the comma");
    }
    if (!accept_word("in")) in_.fail_expecting("\"in\"");
    loop.operands.push_back(expression());
  }

 private:
  // Skips to the next token and gives its offset.
  size_t next() {
    lines_ == Lines::are_space ? in_.skip_lines() : in_.skip_spaces();
    return in_.offset();
  }

  bool accept(std::string_view symbol) {
    next();
    return in_.accept(symbol);
  }

  bool accept_word(std::string_view word) {
    next();
    return in_.peek_name() == word && in_.accept(word);
  }

  void expect(std::string_view symbol, std::string_view expected) {
    if (!accept(symbol)) in_.fail_expecting(expected);
  }

  void expect_closing(std::string_view symbol, std::string_view expected, size_t opening) {
    if (accept(symbol)) return;
    const int line = in_.range_from(opening).position().line;
    in_.fail_expecting(expected, fmt::format("the bracket was opened on line {}", line));
  }

  std::string name(std::string_view expected) {
    next();
    if (in_.peek_name().empty()) in_.fail_expecting(expected);
    return std::string(in_.take_name());
  }

  ExpressionParser bracketed() { return {in_, Lines::are_space}; }

  const BinaryOperator* peek_operator() {
    next();
    if (std::string_view("|&=!<>+-*/%").find(in_.peek()) == std::string_view::npos) return nullptr;
    for (const BinaryOperator& candidate : binary_operators) {
      if (in_.looking_at(candidate.symbol)) return &candidate;
    }
    return nullptr;
  }

  ExpressionRef binary(int lowest_precedence) {
    const size_t begin = next();
    ExpressionRef left = unary();
    while (true) {
      const BinaryOperator* found = peek_operator();
      if (found == nullptr || found->precedence < lowest_precedence) return left;
      in_.take(found->symbol.size());
      const Scanner::Level level(in_);
      ExpressionRef right = binary(found->precedence + 1);
      left = in_.finish(begin, {.form = Form::binary, .operands = {left, right}, .op = found->op});
    }
  }

  ExpressionRef unary() {
    const size_t begin = next();
    if (in_.peek() != '-' && in_.peek() != '!') return steps(begin, term());
    const Operator op = in_.take(1) == "-" ? Operator::negate : Operator::logical_not;
    const Scanner::Level level(in_);
    return in_.finish(begin, {.form = Form::unary, .operands = {unary()}, .op = op});
  }

  bool at_dot() {
    next();
    return in_.peek() == '.' && !in_.looking_at("...");
  }

  // Any number of .name, .0, [key], .* and [*].
  ExpressionRef steps(size_t begin, ExpressionRef subject) {
    while (true) {
      if (at_dot()) {
        in_.take(1);
        subject = accept("*") ? attribute_splat(begin, subject) : dotted_step(begin, subject);
      } else if (in_.peek() == '[') {
        subject = bracketed_step(begin, subject);
      } else {
        return subject;
      }
    }
  }

  ExpressionRef dotted_step(size_t begin, const ExpressionRef& subject) {
    const size_t step = next();
    if (!is_digit(in_.peek())) {
      return in_.finish(
          begin, {.form = Form::attribute, .operands = {subject}, .name = name("a name after the dot")});
    }
    const size_t digits = in_.rest().find_first_not_of("0123456789");
    return in_.finish(begin, {.form = Form::index, .operands = {subject, number(step, digits)}});
  }

  // The older splat, which takes in only the dotted steps after it.
  ExpressionRef attribute_splat(size_t begin, const ExpressionRef& subject) {
    ExpressionRef each = in_.finish(begin, {.form = Form::splat_item});
    while (at_dot()) {
      in_.take(1);
      each = dotted_step(begin, each);
    }
    return in_.finish(begin, {.form = Form::splat, .operands = {subject, each}});
  }

  ExpressionRef bracketed_step(size_t begin, const ExpressionRef& subject) {
    const size_t opening = in_.offset();
    in_.take(1);
    ExpressionParser inside = bracketed();
    if (inside.accept("*")) {
      inside.expect("]", "\"]\" after \"[*\"");
      const Scanner::Level level(in_);
      ExpressionRef each = steps(begin, in_.finish(begin, {.form = Form::splat_item}));
      return in_.finish(begin, {.form = Form::splat, .operands = {subject, each}});
    }
    ExpressionRef key = inside.expression();
    inside.expect_closing("]", "\"]\" after the index", opening);
    return in_.finish(begin, {.form = Form::index, .operands = {subject, key}});
  }

  ExpressionRef term() {
    const size_t begin = next();
    if (in_.peek() == '"') return read_quoted_template(in_);
    if (in_.looking_at("<<")) return read_heredoc_template(in_);
    if (is_digit(in_.peek())) return number(begin, number_length(in_));
    if (in_.accept("(")) return bracketed().parentheses(begin);
    if (in_.accept("[")) return bracketed().tuple(begin);
    if (in_.accept("{")) return bracketed().object(begin);
    if (in_.looking_at("${"))
      in_.fail(begin, "\"${\" works only inside a string", "write the expression without it");
    return word(begin);
  }

  ExpressionRef number(size_t begin, size_t length) {
    const std::optional<Number> parsed = Number::parse(in_.take(length));
    if (!parsed) in_.fail(begin, "this number is out of range");
    return in_.finish(begin, {.value = Value::number(*parsed)});
  }

  ExpressionRef word(size_t begin) {
    std::string written = name("a value");
    if (accept("(")) return bracketed().call(begin, std::move(written));
    if (written == "true" || written == "false")
      return in_.finish(begin, {.value = Value::boolean(written == "true")});
    if (written == "null") return in_.finish(begin, {});
    return in_.finish(begin, {.form = Form::variable, .name = std::move(written)});
  }

  ExpressionRef parentheses(size_t begin) {
    ExpressionRef content = expression();
    expect_closing(")", "\")\"", begin);
    return in_.finish(begin, {.form = Form::parentheses, .operands = {content}});
  }

  ExpressionRef call(size_t begin, std::string function) {
    Expression node{.form = Form::call, .name = std::move(function)};
    while (!accept(")")) {
      node.operands.push_back(expression());
      node.ellipsis = accept("...");
      if (!node.ellipsis && accept(",")) continue;
      expect_closing(")", node.ellipsis ? "\")\" after \"...\"" : "a comma or \")\"", begin);
      break;
    }
    return in_.finish(begin, std::move(node));
  }

  ExpressionRef tuple(size_t begin) {
    if (accept_word("for")) return loop(begin, Form::for_tuple);
    Expression node{.form = Form::tuple};
    while (!accept("]")) {
      node.operands.push_back(expression());
      if (accept(",")) continue;
      expect_closing("]", "a comma or \"]\"", begin);
      break;
    }
    return in_.finish(begin, std::move(node));
  }

  ExpressionRef object(size_t begin) {
    if (accept_word("for")) return loop(begin, Form::for_object);
    Expression node{.form = Form::object};
    ExpressionParser line(in_, Lines::end_it);
    while (!accept("}")) {
      node.operands.push_back(line.object_key());
      if (!line.accept("=") && !line.accept(":")) {
        constexpr const char* block_hint =
            "a value holds no blocks, so write name = { ... }; if this is an HCL1 file, pass -hcl1";
        in_.fail_expecting("\"=\" after the key", in_.peek() == '{' ? block_hint : "");
      }
      node.operands.push_back(line.expression());
      if (line.accept(",") || in_.peek() == '\n') continue;
      expect_closing("}", "a comma, a new line or \"}\"", begin);
      break;
    }
    return in_.finish(begin, std::move(node));
  }

  ExpressionRef object_key() {
    const size_t begin = next();
    const bool starts_with_name = !in_.peek_name().empty();
    ExpressionRef key = expression();
    if (!starts_with_name) return key;
    if (key->form == Form::variable || key->form == Form::literal) {
      return make_literal(Value::string(std::string(key->range.text())), key->range);
    }
    const Expression* root = key.get();
    while (root->form == Form::attribute) {
      root = root->operands.front().get();
    }
    if (root->form == Form::variable) {
      in_.complain(error_at(in_.range_from(begin), std::string(dotted_key_problem),
                            "put it in quotes if it is a name, or in parentheses if it is a reference"));
    }
    return key;
  }

  ExpressionRef loop(size_t begin, Form form) {
    Expression node{.form = form};
    for_clause(node);
    expect(":", "\":\" after the collection");
    node.operands.push_back(expression());
    if (form == Form::for_object) {
      expect("=>", "\"=>\" between the key and the value");
      node.operands.insert(node.operands.begin() + 1, expression());
      node.ellipsis = accept("...");
    }
    if (accept_word("if")) node.operands.push_back(expression());
    const std::string_view closing = form == Form::for_object ? "}" : "]";
    expect_closing(closing, fmt::format("\"{}\" to end the for expression", closing), begin);
    return in_.finish(begin, std::move(node));
  }

  Scanner& in_;
  Lines lines_;
};

}  // namespace

ExpressionRef read_expression(Scanner& in, Lines lines) {
  return ExpressionParser(in, lines).expression();
}

void read_for_clause(Scanner& in, Expression& loop) {
  ExpressionParser(in, Lines::are_space).for_clause(loop);
}

}  // namespace berth::hcl
