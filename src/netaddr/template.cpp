#include "netaddr/template.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "netaddr/functions.hpp"

namespace berth::netaddr {
namespace {

constexpr std::string_view white_space = " \t\r\n";

enum class Kind { text, word, literal, end_of_action, end_of_template };

struct Token {
  Kind kind;
  std::string text;
};

void skip_space(std::string_view& rest) {
  rest.remove_prefix(std::min(rest.find_first_not_of(white_space), rest.size()));
}

bool consume(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

Result<Token> scan_string(std::string_view& rest) {
  const char delimiter = rest.front();
  std::string text;
  for (size_t at = 1; at < rest.size(); ++at) {
    char character = rest[at];
    if (character == delimiter) {
      rest.remove_prefix(at + 1);
      return Token{Kind::literal, text};
    }
    if (character == '\\' && delimiter == '"' && ++at < rest.size()) {
      character = rest[at] == 'n' ? '\n' : rest[at];
    }
    text += character;
  }
  return invalid("a string in the address template is not closed");
}

Result<Token> scan_token(std::string_view& rest) {
  if (rest.front() == '"' || rest.front() == '`') return scan_string(rest);
  const size_t length =
      rest.starts_with(":=") ? 2 : std::max<size_t>(rest.find_first_of(" \t\r\n|()\"`}:"), 1);
  const std::string word(rest.substr(0, length));
  rest.remove_prefix(word.size());
  return Token{parse_integer(word) ? Kind::literal : Kind::word, word};
}

Status scan_action(std::string_view& rest, std::vector<Token>& tokens) {
  for (skip_space(rest); !consume(rest, "}}"); skip_space(rest)) {
    if (rest.empty()) return invalid("the address template has {{{{ without }}}}");
    if (consume(rest, "-}}")) {
      skip_space(rest);
      break;
    }
    Result<Token> token = scan_token(rest);
    if (!token) return token.error();
    tokens.push_back(std::move(*token));
  }
  tokens.push_back({Kind::end_of_action, "}}"});
  return {};
}

Result<std::vector<Token>> scan(std::string_view rest) {
  std::vector<Token> tokens;
  while (!rest.empty()) {
    std::string_view text = rest.substr(0, rest.find("{{"));
    rest.remove_prefix(text.size());
    const bool action = consume(rest, "{{");
    if (consume(rest, "- ")) text = text.substr(0, text.find_last_not_of(white_space) + 1);
    tokens.push_back({Kind::text, std::string(text)});
    if (const Status scanned = action ? scan_action(rest, tokens) : Status(); !scanned)
      return scanned.error();
  }
  tokens.push_back({Kind::end_of_template, "the end"});
  return tokens;
}

struct Scope {
  Value dot;
  std::map<std::string, Value> variables;
  bool shown = true;  // A branch that is not taken is still run, to check it and to find its end.
  int depth = 0;
};

class Interpreter {
 public:
  Interpreter(std::vector<Token> tokens, const Interfaces& machine)
      : tokens_(std::move(tokens)), machine_(machine) {}

  Result<std::string> run() {
    if (const Status ran = run_list({.dot = machine_}); !ran) return ran.error();
    if (peek().kind != Kind::end_of_template) return unexpected();
    return output_;
  }

 private:
  const Token& peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  bool sees(std::string_view word) const { return peek().kind == Kind::word && peek().text == word; }

  bool accept(std::string_view word) {
    if (!sees(word)) return false;
    ++at_;
    return true;
  }

  Error unexpected() const { return invalid("the address template has {} out of place", quote(peek().text)); }

  Status end_action() {
    if (peek().kind != Kind::end_of_action) return unexpected();
    ++at_;
    return {};
  }

  // Runs up to the next `else` or `end` of this level.
  Status run_list(Scope scope) {
    if (++scope.depth > max_template_nesting || ++steps_ > max_template_steps) return too_complex();
    while (peek().kind != Kind::end_of_template && !sees("else") && !sees("end")) {
      if (output_.size() > max_text_bytes)
        return invalid("the address template's output is longer than the limit of {} bytes", max_text_bytes);
      Status ran;
      if (peek().kind == Kind::text) {
        if (scope.shown) output_ += peek().text;
        ++at_;
      } else {
        ran = sees("if") || sees("with") || sees("range") ? run_control(scope) : run_action(scope);
      }
      if (!ran) return ran;
    }
    return {};
  }

  Status run_action(Scope& scope) {
    const std::string variable = declared_variable();
    Result<Value> value = pipeline(scope);
    if (!value) return value.error();
    const auto* text = std::get_if<std::string>(&*value);
    if (!variable.empty()) {
      scope.variables[variable] = *value;
    } else if (text == nullptr) {
      return invalid(R"(the address template gives a list of interfaces; end it with | attr "address")");
    } else if (scope.shown) {
      output_ += *text;
    }
    return end_action();
  }

  // The values for which the body of an if, with or range is shown.
  static std::vector<Value> passes(std::string_view keyword, const Value& value) {
    if (std::visit([](const auto& content) { return content.empty(); }, value)) return {};
    const auto* interfaces = std::get_if<Interfaces>(&value);
    if (keyword != "range" || interfaces == nullptr) return {value};
    std::vector<Value> items;
    for (const Interface& one : *interfaces) {
      items.emplace_back(Interfaces{one});
    }
    return items;
  }

  Status run_control(Scope scope) {
    const std::string keyword = tokens_[at_++].text;
    const std::string variable = declared_variable();
    const Result<Value> value = pipeline(scope);
    if (!value) return value.error();
    if (Status ended = end_action(); !ended) return ended;

    const std::vector<Value> items = passes(keyword, *value);
    const size_t body = at_;
    for (const Value& item : items.empty() ? std::vector{*value} : items) {
      Scope inner = scope;
      inner.shown = scope.shown && !items.empty();
      inner.variables[variable] = item;
      if (keyword != "if") inner.dot = item;
      at_ = body;
      if (Status ran = run_list(std::move(inner)); !ran) return ran;
    }
    if (accept("else")) {
      scope.shown = scope.shown && items.empty();
      if (Status ended = end_action(); !ended) return ended;
      if (Status ran = run_list(scope); !ran) return ran;
    }
    if (!accept("end")) return invalid("the address template has {} without end", keyword);
    return end_action();
  }

  std::string declared_variable() {
    if (peek().kind != Kind::word || !peek().text.starts_with('$') || peek(1).text != ":=") return "";
    at_ += 2;
    return tokens_[at_ - 2].text;
  }

  Result<Value> pipeline(const Scope& scope) {
    Result<Value> value = command(scope, {});
    while (value && accept("|")) {
      value = command(scope, {*value});
    }
    return value;
  }

  bool sees_function() const {
    return peek().kind == Kind::word && peek().text.find_first_of("$.()|") == std::string::npos;
  }

  Result<Value> command(const Scope& scope, const std::vector<Value>& piped) {
    if (++steps_ > max_template_steps) return too_complex();
    if (!sees_function()) return piped.empty() ? operand(scope) : unexpected();
    const std::string& name = tokens_[at_++].text;
    std::vector<Value> arguments;
    while (peek().kind != Kind::end_of_action && !sees("|") && !sees(")")) {
      Result<Value> argument = operand(scope);
      if (!argument) return argument;
      arguments.push_back(std::move(*argument));
    }
    arguments.insert(arguments.end(), piped.begin(), piped.end());
    return call(name, arguments, machine_);
  }

  Result<Value> operand(const Scope& scope) {
    if (peek().kind == Kind::literal) return Value(tokens_[at_++].text);
    if (sees_function()) return call(tokens_[at_++].text, {}, machine_);
    if (accept(".")) return scope.dot;
    if (accept("(")) {
      Scope inner = scope;
      if (++inner.depth > max_template_nesting) return too_complex();
      Result<Value> value = pipeline(inner);
      return !value || accept(")") ? value : unexpected();
    }
    const auto variable = scope.variables.find(peek().text);
    if (variable == scope.variables.end()) return unexpected();
    ++at_;
    return variable->second;
  }

  static Error too_complex() { return invalid("the address template is too complex"); }

  std::vector<Token> tokens_;
  const Interfaces& machine_;
  size_t at_ = 0;
  int steps_ = 0;
  std::string output_;
};

}  // namespace

Result<std::string> expand(std::string_view text, const Interfaces& interfaces) {
  if (text.size() > max_template_bytes) {
    return invalid("an address template may be at most {} bytes long", max_template_bytes);
  }
  Result<std::vector<Token>> tokens = scan(text);
  if (!tokens) return tokens.error();
  return Interpreter(std::move(*tokens), interfaces).run();
}

}  // namespace berth::netaddr
