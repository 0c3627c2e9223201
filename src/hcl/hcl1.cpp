#include "hcl/hcl1.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <utility>

#include <fmt/core.h>

#include "hcl/hcl1_parser.hpp"
#include "hcl/json_parser.hpp"
#include "hcl/limits.hpp"

namespace berth::hcl {
namespace {

bool is_object(const ExpressionRef& expression) {
  return expression->form == Form::object;
}

Body json_body(const Expression& object, Diagnostics& diagnostics) {
  Body body{.range = object.range};
  for (size_t index = 0; index < object.operands.size(); index += 2) {
    const Expression& key = *object.operands[index];
    const ExpressionRef& value = object.operands[index + 1];
    if (key.value.as_string().size() > max_name_bytes) {
      report(diagnostics, error_at(key.range, fmt::format("this name is longer than the limit of {} bytes",
                                                          max_name_bytes)));
      continue;
    }
    const std::span<const ExpressionRef> items =
        value->form == Form::tuple ? std::span(value->operands) : std::span(&value, 1);
    if (items.empty() || !std::ranges::all_of(items, is_object)) {
      body.attributes.push_back({key.value.as_string(), key.range, value});
      continue;
    }
    for (const ExpressionRef& item : items) {
      body.blocks.push_back({.type = key.value.as_string(),
                             .type_range = key.range,
                             .body = json_body(*item, diagnostics),
                             .assigned = true});
    }
  }
  return body;
}

ExpressionRef make_container(Form form, const Range& range, std::vector<ExpressionRef> operands) {
  Expression node{.form = form, .range = range, .operands = std::move(operands)};
  for (const ExpressionRef& operand : node.operands) {
    node.height = std::max(node.height, operand->height + 1);
  }
  return std::make_shared<const Expression>(std::move(node));
}

ExpressionRef block_as_expression(const Block& block) {
  ExpressionRef content = body_as_expression(block.body);
  for (auto label = block.labels.rbegin(); label != block.labels.rend(); ++label) {
    content = make_container(Form::object, label->range,
                             {make_literal(Value::string(label->text), label->range), content});
  }
  return content;
}

}  // namespace

Body parse_hcl1(const SourceRef& source, Diagnostics& diagnostics) {
  return read_hcl1(source, diagnostics, HeredocEnd::own_line);
}

Body parse_hcl1_json(const SourceRef& source, Diagnostics& diagnostics) {
  const ExpressionRef root = parse_json(source, diagnostics, FinalComma::warning);
  if (!root) return {};
  if (is_object(root)) return json_body(*root, diagnostics);
  report(diagnostics, error_at(root->range, "expected a JSON object"));
  return {};
}

std::vector<Block> with_labels(const Block& block, size_t count) {
  if (block.labels.size() >= count || !block.body.attributes.empty() || block.body.blocks.empty())
    return {block};
  std::vector<Block> labelled;
  for (const Block& inner : block.body.blocks) {
    Block merged{block.type, block.type_range, block.labels, inner.body, inner.assigned};
    merged.labels.push_back({inner.type, inner.type_range});
    merged.labels.insert(merged.labels.end(), inner.labels.begin(), inner.labels.end());
    std::ranges::move(with_labels(merged, count), std::back_inserter(labelled));
  }
  return labelled;
}

std::optional<Value> constant_value(const Expression& expression) {
  if (expression.form == Form::literal) return expression.value;
  if (expression.form != Form::tuple && expression.form != Form::object) return std::nullopt;
  Value::Items operands;
  for (const ExpressionRef& operand : expression.operands) {
    std::optional<Value> value = constant_value(*operand);
    if (!value) return std::nullopt;
    operands.push_back(*std::move(value));
  }
  if (expression.form == Form::tuple) return Value::tuple(std::move(operands));
  Value::Members members;
  for (size_t index = 0; index < operands.size(); index += 2) {
    const Result<std::string> key = to_text(operands[index]);
    if (!key) return std::nullopt;
    members.insert_or_assign(*key, operands[index + 1]);
  }
  return Value::object(std::move(members));
}

ExpressionRef body_as_expression(const Body& body) {
  std::vector<ExpressionRef> operands;
  for (const Attribute& attribute : body.attributes) {
    operands.push_back(make_literal(Value::string(attribute.name), attribute.name_range));
    operands.push_back(attribute.expression);
  }
  std::map<std::string_view, std::vector<const Block*>> by_type;
  for (const Block& block : body.blocks) {
    by_type[block.type].push_back(&block);
  }
  for (const auto& [type, blocks] : by_type) {
    const Range& range = blocks.front()->type_range;
    std::vector<ExpressionRef> items;
    for (const Block* block : blocks) {
      items.push_back(block_as_expression(*block));
    }
    operands.push_back(make_literal(Value::string(std::string(type)), range));
    operands.push_back(items.size() == 1 ? items.front()
                                         : make_container(Form::tuple, range, std::move(items)));
  }
  return make_container(Form::object, body.range, std::move(operands));
}

}  // namespace berth::hcl
