#include "hcl/parser.hpp"

#include <map>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/expression_parser.hpp"
#include "hcl/hcl1_parser.hpp"
#include "hcl/scanner.hpp"

namespace berth::hcl {
namespace {

constexpr std::string_view hcl1_hint = "if this is an HCL1 file, pass -hcl1";

class BodyParser {
 public:
  BodyParser(Scanner& in, Body& body) : in_(in), body_(body) {}

  void item() {
    const size_t begin = in_.offset();
    const Label name = item_name();
    if (in_.accept("=")) {
      attribute(name);
    } else {
      block(begin, name);
    }
    in_.skip_spaces();
    if (in_.at_end() || in_.peek() == '\n') return;
    const std::string hint = in_.peek() == ',' ? fmt::format("items take no commas; {}", hcl1_hint) : "";
    in_.fail_expecting(fmt::format("the end of the line after {}", quote(name.text)), hint);
  }

 private:
  Label label(std::string_view expected) {
    const size_t begin = in_.offset();
    in_.count_node();
    if (in_.peek() != '"') {
      if (in_.peek_name().empty()) in_.fail_expecting(expected);
      std::string name(in_.take_name());
      return {std::move(name), in_.range_from(begin)};
    }
    const ExpressionRef quoted = read_quoted_template(in_);
    if (quoted->form == Form::literal) return {quoted->value.as_string(), quoted->range};
    in_.complain(error_at(quoted->range, "a name or label cannot hold \"${\" or \"%{\"",
                          "a dynamic block can compute its labels"));
    return {std::string(quoted->range.text()), quoted->range};
  }

  Label item_name() {
    const size_t begin = in_.offset();
    const bool quoted = in_.peek() == '"';
    Label name = label("an argument or a block");
    if (in_.peek() == '.') {
      in_.fail(begin, "an argument's name cannot hold dots",
               fmt::format("write the block as a map with quoted keys; {}", hcl1_hint));
    }
    in_.skip_spaces();
    if (quoted && (in_.peek() == '=' || in_.peek() == '{')) {
      in_.warn(begin, fmt::format("the quoted name {} is HCL1 syntax, which Nomad refuses", quote(name.text)),
               "remove the quotes, or write the block as a map: name = { ... }");
    }
    return name;
  }

  void attribute(const Label& name) {
    ExpressionRef value = read_expression(in_, Lines::end_it);
    const auto [first, added] = set_at_.emplace(name.text, name.range);
    if (added) {
      body_.attributes.push_back({name.text, name.range, std::move(value)});
    } else {
      in_.complain(error_at(name.range, fmt::format("{} is set twice", quote(name.text)),
                            fmt::format("it is first set on line {}", first->second.position().line)));
    }
  }

  void block(size_t begin, const Label& type) {
    Block block{.type = type.text, .type_range = type.range};
    for (; in_.peek() != '{'; in_.skip_spaces()) {
      block.labels.push_back(label(block.labels.empty()
                                       ? fmt::format("\"=\" or \"{{\" after {}", quote(type.text))
                                       : "\"{\" to open the block"));
    }
    const size_t opening = in_.offset();
    in_.take(1);
    in_.skip_spaces();
    BodyParser inside(in_, block.body);
    if (in_.at_end() || in_.peek() == '\n' || in_.peek() == '}') {
      in_.read_block(begin, [&] { inside.item(); });
    } else {
      inside.single_line();
    }
    block.body.range = in_.range_from(opening);
    body_.blocks.push_back(std::move(block));
  }

  void single_line() {
    const std::string hint = fmt::format("a block on one line holds one argument and no more; {}", hcl1_hint);
    const Label name = item_name();
    if (!in_.accept("=")) in_.fail_expecting("\"=\"", hint);
    attribute(name);
    in_.skip_spaces();
    if (!in_.accept("}")) in_.fail_expecting("\"}\"", hint);
  }

  Scanner& in_;
  Body& body_;
  std::map<std::string, Range> set_at_;
};

// HCL1 lets the last setting win.
void drop_overridden_attributes(Body& body, Diagnostics& diagnostics) {
  std::map<std::string, uint32_t> last_set_at;
  for (const Attribute& attribute : body.attributes) {
    last_set_at[attribute.name] = attribute.name_range.begin;
  }
  std::erase_if(body.attributes, [&](const Attribute& attribute) {
    if (last_set_at[attribute.name] == attribute.name_range.begin) return false;
    report(diagnostics,
           warning_at(attribute.name_range,
                      fmt::format("{} is set again later, so this is ignored", quote(attribute.name))));
    return true;
  });
  for (Block& block : body.blocks) {
    drop_overridden_attributes(block.body, diagnostics);
  }
}

}  // namespace

Body parse(const SourceRef& source, Diagnostics& diagnostics, ParseOptions options) {
  if (!source) return {};
  if (options.hcl1) {
    Body body = read_hcl1(source, diagnostics, HeredocEnd::any_line_end);
    drop_overridden_attributes(body, diagnostics);
    return body;
  }
  Body body{.range = {source, 0, static_cast<uint32_t>(source->text().size())}};
  Scanner in(source, diagnostics);
  BodyParser parser(in, body);
  in.read_file([&] { parser.item(); });
  return body;
}

Body parse_file(std::string name, std::string_view bytes, Diagnostics& diagnostics, ParseOptions options) {
  return parse(load_source(std::move(name), bytes, diagnostics), diagnostics, options);
}

ExpressionRef parse_expression(const SourceRef& source, Diagnostics& diagnostics) {
  if (!source) return nullptr;
  Diagnostics found;
  Scanner in(source, found);
  ExpressionRef expression;
  try {
    expression = read_expression(in, Lines::are_space);
    in.skip_lines();
    if (!in.at_end()) in.fail_expecting("the end of the expression");
  } catch (const SyntaxError& error) {
    report(found, error.diagnostic);
  }
  for (const Diagnostic& diagnostic : found) {
    report(diagnostics, diagnostic);
  }
  return has_errors(found) ? nullptr : expression;
}

}  // namespace berth::hcl
