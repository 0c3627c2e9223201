#include <algorithm>
#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "tmpl/function.hpp"
#include "tmpl/lexer.hpp"
#include "tmpl/literals.hpp"
#include "tmpl/strings.hpp"
#include "tmpl/syntax.hpp"

namespace berth::tmpl {
namespace {

bool is_blank_body(const Body& body) {
  return std::ranges::all_of(
      body, [](const Node& node) { return node.form == Node::Form::text && trim_space(node.text).empty(); });
}

class Parser {
 public:
  Parser(Program& program, std::string_view left, std::string_view right)
      : program_(program), lexer_(program.source, left, right), token_(lexer_.next()) {}

  void read_file() {
    Body body = read_body();
    if (token_.form != Token::Form::end_of_file) {
      fail_at(token_.text, fmt::format("this {} belongs to no if, with or range", quote(token_.text)));
    }
    define("", std::move(body), token_.text);
  }

 private:
  // What a definition does not inherit from the text around it.
  struct Scope {
    std::vector<uint32_t> declared;
    std::map<uint32_t, int> visible = {{root_variable, 1}};
    int open_ranges = 0;
  };

  Token take() {
    last_ = token_;
    token_ = lexer_.next();
    return last_;
  }

  bool accept(std::string_view spelling) {
    if (!token_.is(spelling)) return false;
    take();
    return true;
  }

  [[noreturn]] void fail_expecting(std::string_view wanted) const {
    fail_at(token_.text, fmt::format("expected {}, not {}", wanted, quote(token_.text)));
  }

  void take_close() {
    if (token_.form != Token::Form::close) fail_expecting("the end of the action");
    take();
  }

  void take_end(std::string_view keyword) {
    if (token_.form == Token::Form::end_of_file)
      fail_at(keyword, fmt::format("this {} has no \"end\"", quote(keyword)));
    if (!accept("end")) fail_expecting("\"end\"");
    take_close();
  }

  void count_node() {
    if (++nodes_ <= max_syntax_nodes) return;
    fail_at(token_.text, fmt::format("the template has more than the limit of {} parts", max_syntax_nodes));
  }

  void nest() {
    if (++nesting_ <= max_nesting) return;
    fail_at(last_.text,
            fmt::format("the template is nested deeper than the limit of {} levels", max_nesting));
  }

  // Stops at the end of the file, or at the keyword "else" or "end".
  Body read_body() {
    Body body;
    while (token_.form != Token::Form::end_of_file) {
      count_node();
      const Token first = take();
      if (first.form == Token::Form::text) {
        if (!first.text.empty()) body.push_back({.text = first.text});
      } else if (token_.is("else") || token_.is("end")) {
        break;
      } else if (token_.is("define")) {
        read_define();
      } else {
        read_action(body.emplace_back());
      }
    }
    return body;
  }

  void read_action(Node& node) {
    using enum Node::Form;
    node.text = token_.text;
    if (accept("if")) return read_control(node, if_);
    if (accept("with")) return read_control(node, with);
    if (accept("range")) return read_control(node, range);
    if (accept("template") || accept("block")) return read_call(node);
    if (accept("break") || accept("continue")) {
      if (scope_.open_ranges == 0)
        fail_at(node.text, fmt::format("{} is outside any range", quote(node.text)));
      node.form = node.text == "break" ? break_ : continue_;
    } else {
      node.form = action;
      node.pipeline = read_pipeline();
    }
    take_close();
  }

  void read_control(Node& node, Node::Form form) {
    node.form = form;
    nest();
    const size_t outer_variables = scope_.declared.size();
    const bool is_range = form == Node::Form::range;
    bool has_else = false;
    do {
      Branch& branch = node.branches.emplace_back();
      branch.pipeline = read_pipeline(is_range ? 2 : 1);
      take_close();
      scope_.open_ranges += is_range ? 1 : 0;
      branch.body = read_body();
      scope_.open_ranges -= is_range ? 1 : 0;
      has_else = accept("else");
    } while (has_else && !is_range && accept(node.text));
    if (has_else) {
      take_close();
      node.branches.push_back({.body = read_body()});
    }
    take_end(node.text);
    for (; scope_.declared.size() > outer_variables; scope_.declared.pop_back()) {
      --scope_.visible[scope_.declared.back()];
    }
    --nesting_;
  }

  void read_call(Node& node) {
    node.form = Node::Form::call;
    node.name = read_string();
    const bool is_block = node.text == "block";
    if (is_block || token_.form != Token::Form::close) node.pipeline = read_pipeline();
    take_close();
    if (is_block) read_definition(node.name, node.text);
  }

  void read_define() {
    const std::string_view keyword = take().text;
    if (nesting_ > 0) fail_at(keyword, "\"define\" cannot be inside another block");
    const std::string_view name = read_string();
    take_close();
    read_definition(name, keyword);
  }

  void read_definition(std::string_view name, std::string_view keyword) {
    nest();
    Scope outer = std::exchange(scope_, {});
    Body body = read_body();
    take_end(keyword);
    scope_ = std::move(outer);
    --nesting_;
    define(name, std::move(body), keyword);
  }

  void define(std::string_view name, Body body, std::string_view place) {
    Body& known = program_.templates[name];
    if (is_blank_body(body) && !known.empty()) return;
    if (!is_blank_body(known)) fail_at(place, fmt::format("the template {} is defined twice", quote(name)));
    known = std::move(body);
  }

  std::string_view read_string() {
    if (token_.form != Token::Form::string) fail_expecting("a name in quotes");
    std::optional<std::string> text = read_string_literal(token_.text);
    if (!text) {
      fail_at(token_.text, "this string has an escape that Go does not know",
              "double the backslash, or put the string in `backquotes`");
    }
    take();
    return program_.strings.emplace_back(*std::move(text));
  }

  uint32_t number_of(std::string_view variable) {
    return variables_.try_emplace(variable, variables_.size()).first->second;
  }

  void read_declarations(Pipeline& pipeline, size_t most) {
    if (token_.form != Token::Form::variable) return;
    const Token following = Lexer(lexer_).next();
    if (!following.is(":=") && !following.is("=") && !following.is(",")) return;
    do {
      if (token_.form != Token::Form::variable) fail_expecting("a variable");
      if (pipeline.variables.size() == most) fail_at(token_.text, "too many variables are declared here");
      const uint32_t variable = number_of(take().text);
      pipeline.variables.push_back(variable);
      scope_.declared.push_back(variable);
      ++scope_.visible[variable];
    } while (accept(","));
    pipeline.assigns = accept("=");
    if (!pipeline.assigns && !accept(":=")) fail_expecting("\":=\"");
  }

  bool at_end_of_pipeline() const { return token_.form == Token::Form::close || token_.is(")"); }

  Pipeline read_pipeline(size_t most_variables = 1) {
    Pipeline pipeline;
    read_declarations(pipeline, most_variables);
    do {
      Command& command = pipeline.commands.emplace_back();
      do {
        if (!command.empty() && !token_.after_space) fail_expecting("a space");
        read_term(command.emplace_back());
      } while (!at_end_of_pipeline() && !token_.is("|"));
      const Term& head = command.front();
      if (pipeline.commands.size() > 1 && head.form <= Term::Form::dot && head.fields.empty()) {
        fail_at(head.text, "only a function can follow \"|\"");
      }
    } while (accept("|") && !at_end_of_pipeline());
    return pipeline;
  }

  void read_term(Term& term) {
    count_node();
    const char* const begin = token_.text.data();
    if (token_.form == Token::Form::field) {
      term.fields.push_back(take().text.substr(1));
    } else {
      read_operand(term);
    }
    while (token_.form == Token::Form::field && !token_.after_space) {
      if (term.form <= Term::Form::dot && term.fields.empty()) fail_expecting("a space");
      count_node();
      term.fields.push_back(take().text.substr(1));
    }
    term.text = {begin, last_.text.data() + last_.text.size()};
  }

  void read_operand(Term& term) {
    using enum Token::Form;
    if (token_.form == dot) return void(take());
    if (token_.form == variable) return read_variable(term);
    if (accept("(")) return read_parentheses(term);
    term.form = Term::Form::constant;
    if (accept("nil")) {
      term.form = Term::Form::nil;
    } else if (accept("true") || accept("false")) {
      term.constant = Value::boolean(last_.text == "true");
    } else if (token_.form == string) {
      term.constant = Value::view(read_string());
    } else if (token_.form == number || token_.form == character) {
      term.constant = read_number();
    } else if (token_.form == word) {
      read_function(term);
    } else {
      fail_expecting("a value");
    }
  }

  Value read_number() {
    const bool is_number = token_.form == Token::Form::number;
    const auto value = is_number ? read_number_literal(token_.text) : read_character_literal(token_.text);
    if (!value && is_number) fail_at(token_.text, fmt::format("{} is not a number", quote(token_.text)));
    if (!value) fail_at(token_.text, "single quotes hold one character", "put a string in double quotes");
    take();
    return *value;
  }

  void read_parentheses(Term& term) {
    const std::string_view opening = last_.text;
    nest();
    term.form = Term::Form::pipeline;
    term.pipeline = std::make_unique<Pipeline>(read_pipeline());
    if (!accept(")")) fail_at(opening, "this parenthesis is never closed");
    --nesting_;
  }

  void read_variable(Term& term) {
    term.form = Term::Form::variable;
    term.name = take().text;
    term.variable = number_of(term.name);
    if (scope_.visible[term.variable] > 0) return;
    constexpr size_t most_candidates = 256;
    std::vector<std::string_view> names;
    for (const auto& [name, variable] : variables_) {
      if (names.size() == most_candidates) break;
      if (variable != root_variable && scope_.visible[variable] > 0) names.push_back(name);
    }
    fail_at(term.name, fmt::format("variable {} is not defined", quote(term.name)),
            did_you_mean(term.name, names));
  }

  void read_function(Term& term) {
    term.form = Term::Form::function;
    term.name = token_.text;
    term.function = find_function(term.name);
    if (term.function == nullptr) {
      fail_at(term.name, fmt::format("function {} is not defined", quote(term.name)),
              suggest_function(term.name));
    }
    if (term.function->run == nullptr && std::ranges::count(program_.unsupported, term.name) == 0) {
      program_.unsupported.push_back(term.name);
    }
    take();
  }

  Program& program_;
  Lexer lexer_;
  Token token_;
  Token last_;
  std::map<std::string_view, uint32_t> variables_ = {{"$", root_variable}};
  Scope scope_;
  size_t nodes_ = 0;
  int nesting_ = 0;
};

}  // namespace

Parsed parse(std::string_view text, const Delimiters& delimiters) {
  if (text.size() > max_template_bytes) {
    return {
        .fault = Fault{
            1, 1, fmt::format("the template is larger than the limit of {} MiB", max_template_bytes >> 20)}};
  }
  if (std::max(delimiters.left.size(), delimiters.right.size()) > max_delimiter_bytes) {
    return {.fault = Fault{
                1, 1, fmt::format("a delimiter is longer than the limit of {} bytes", max_delimiter_bytes)}};
  }
  const auto program = std::make_shared<Program>();
  program->source = text;
  const std::string_view left = delimiters.left;
  const std::string_view right = delimiters.right;
  try {
    Parser(*program, left.empty() ? "{{" : left, right.empty() ? "}}" : right).read_file();
    return {.program = program};
  } catch (const SyntaxError& error) {
    return {.fault = program->fault_at(error.place, error.failure)};
  }
}

}  // namespace berth::tmpl
