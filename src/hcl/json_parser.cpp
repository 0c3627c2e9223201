#include "hcl/json_parser.hpp"

#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include "base/json_reader.hpp"
#include "hcl/scanner.hpp"
#include "hcl/unicode.hpp"

namespace berth::hcl {
namespace {

// Finds the structure and its positions, which base's reader does not keep. That reader still judges
// and decodes each string and number.
class JsonParser {
 public:
  JsonParser(Scanner& in, FinalComma final_comma) : in_(in), final_comma_(final_comma) {}

  ExpressionRef document() {
    ExpressionRef root = value();
    skip_space();
    if (!in_.at_end()) in_.fail_expecting("the end of the JSON");
    return root;
  }

 private:
  size_t skip_space() {
    in_.take(in_.rest().find_first_not_of(" \t\r\n"));
    if (in_.peek() == '#' || in_.looking_at("//") || in_.looking_at("/*"))
      in_.fail(in_.offset(), "JSON has no comments", "delete this one");
    return in_.offset();
  }

  bool accept(std::string_view symbol) {
    skip_space();
    return in_.accept(symbol);
  }

  ExpressionRef value() {
    const Scanner::Level level(in_);
    const size_t begin = skip_space();
    if (in_.accept("{")) return container(begin, Form::object, "}");
    if (in_.accept("[")) return container(begin, Form::tuple, "]");
    return in_.finish(begin, {.value = scalar()});
  }

  ExpressionRef container(size_t begin, Form form, std::string_view closing) {
    Expression node{.form = form};
    if (accept(closing)) return in_.finish(begin, std::move(node));
    do {
      const size_t after_comma = in_.offset();
      if (accept(closing)) {
        report_final_comma(after_comma - 1);
        return in_.finish(begin, std::move(node));
      }
      if (form == Form::object) {
        if (in_.peek() != '"') in_.fail_expecting("a key in double quotes");
        node.operands.push_back(value());
        if (!accept(":")) in_.fail_expecting("\":\" after the key");
      }
      node.operands.push_back(value());
    } while (accept(","));
    if (!accept(closing)) in_.fail_expecting(fmt::format("a comma or \"{}\"", closing));
    return in_.finish(begin, std::move(node));
  }

  void report_final_comma(size_t at) {
    constexpr const char* problem = "JSON takes no comma after the last item";
    if (final_comma_ == FinalComma::error) in_.fail(at, problem, "delete it");
    in_.warn(at, problem, "delete it");
  }

  Value scalar() {
    if (in_.peek() == '"') return string();
    if (in_.peek() == '-' || is_digit(in_.peek())) return number();
    if (in_.accept("true")) return Value::boolean(true);
    if (in_.accept("false")) return Value::boolean(false);
    if (!in_.accept("null")) in_.fail_expecting("a JSON value");
    return {};
  }

  Value string() {
    const size_t begin = in_.offset();
    in_.take(1);
    while (!in_.accept("\"")) {
      if (in_.at_end() || in_.peek() == '\n') in_.fail_in_string(begin);
      in_.take(in_.peek() == '\\' ? 2 : 1);
    }
    size_t fault = 0;
    const Result<JsonDocument> decoded = JsonDocument::parse(in_.range_from(begin).text(), &fault);
    if (!decoded) in_.fail(begin + fault, "this escape or character is not valid in a JSON string");
    return Value::string(std::string(decoded->root().as_string()));
  }

  Value number() {
    const size_t begin = in_.offset();
    const std::string_view written = in_.take(in_.rest().find_first_not_of("0123456789+-.eE"));
    const std::optional<Number> parsed = Number::parse(written);
    if (!parsed || !JsonDocument::parse(written)) in_.fail(begin, "this number is malformed or out of range");
    return Value::number(*parsed);
  }

  Scanner& in_;
  FinalComma final_comma_;
};

}  // namespace

ExpressionRef parse_json(const SourceRef& source, Diagnostics& diagnostics, FinalComma final_comma) {
  if (!source) return nullptr;
  Scanner in(source, diagnostics);
  try {
    return JsonParser(in, final_comma).document();
  } catch (const SyntaxError& error) {
    report(diagnostics, error.diagnostic);
    return nullptr;
  }
}

}  // namespace berth::hcl
