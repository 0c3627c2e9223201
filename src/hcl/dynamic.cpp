#include "hcl/dynamic.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "hcl/body_check.hpp"
#include "hcl/walker.hpp"

namespace berth::hcl {
namespace {

struct DynamicBlock {
  const Label* type = nullptr;
  const Expression* for_each = nullptr;
  const Expression* labels = nullptr;  // May be null.
  const Body* content = nullptr;
  std::string iterator;
};

std::optional<DynamicBlock> read_dynamic_block(const Block& block, Diagnostics& diagnostics) {
  const bool attributes_known = check_attributes(block, {"for_each", "iterator", "labels"}, diagnostics);
  const bool blocks_known = check_blocks(block, {"content"}, diagnostics);
  if (!check_label_count(block, 1, diagnostics) || !attributes_known || !blocks_known) return std::nullopt;
  const Attribute* for_each = require_attribute(block, "for_each", diagnostics);
  if (for_each == nullptr) return std::nullopt;
  if (block.body.blocks.size() != 1) {
    report(diagnostics, error_at(block.type_range, "a dynamic block needs exactly one content block"));
    return std::nullopt;
  }
  const Block& content = block.body.blocks.front();
  if (!check_label_count(content, 0, diagnostics)) return std::nullopt;

  DynamicBlock dynamic{.type = &block.labels.front(),
                       .for_each = for_each->expression.get(),
                       .content = &content.body,
                       .iterator = block.labels.front().text};
  if (const Attribute* labels = block.body.find_attribute("labels"))
    dynamic.labels = labels->expression.get();
  if (const Attribute* iterator = block.body.find_attribute("iterator")) {
    dynamic.iterator = bare_word(*iterator->expression);
    if (dynamic.iterator.empty()) {
      report(diagnostics,
             error_at(iterator->expression->range, "the iterator must be a name, with no quotes"));
      return std::nullopt;
    }
  }
  return dynamic;
}

std::optional<std::vector<Label>> evaluate_labels(const Expression* written, const Scope& scope,
                                                  Evaluator& evaluator) {
  std::vector<Label> labels;
  if (written == nullptr) return labels;
  const std::optional<Value> list = evaluator.evaluate_as(*written, scope, Type::list(Type::string()));
  if (!list) return std::nullopt;
  if (list->is_null()) return labels;
  for (const Value& item : list->items()) {
    const Range& range =
        written->form == Form::tuple ? written->operands[labels.size()]->range : written->range;
    if (item.is_null()) {
      report(evaluator.diagnostics(), error_at(range, "a label cannot be null"));
      return std::nullopt;
    }
    labels.push_back({item.as_string(), range});
  }
  return labels;
}

// What the caller will copy or look through for this block, apart from evaluating it.
uint64_t work_for(const ExpandedBlock& block) {
  size_t bytes = block.type.size();
  for (const Label& label : block.labels) {
    bytes += label.text.size();
  }
  for (const Attribute& attribute : block.body->attributes) {
    bytes += attribute.name.size();
  }
  return 1 + block.labels.size() + block.body->attributes.size() + block.body->blocks.size() +
         bytes / bytes_per_work;
}

std::vector<ExpandedBlock> generate(const DynamicBlock& dynamic, const Scope& scope, Evaluator& evaluator) {
  const std::optional<Value> collection = evaluator.evaluate(*dynamic.for_each, scope);
  if (!collection) return {};
  if (!collection->is_sequence() && !collection->is_mapping()) {
    report(evaluator.diagnostics(),
           error_at(dynamic.for_each->range,
                    fmt::format("for_each needs a list or a map, got {}", collection->describe()),
                    collection->is_null() ? "use [] for no blocks" : runtime_reference_hint(*collection)));
    return {};
  }
  std::vector<ExpandedBlock> blocks;
  bool failed = false;
  for_each_element(*collection, [&](const Value& key, const Value& value) {
    failed = failed || !evaluator.check(evaluator.budget().spend_block(), dynamic.type->range);
    if (failed) return;
    const Scope inner = scope.with(dynamic.iterator, Value::object({{"key", key}, {"value", value}}));
    std::optional<std::vector<Label>> labels = evaluate_labels(dynamic.labels, inner, evaluator);
    failed = !labels;
    if (failed) return;
    blocks.push_back({dynamic.type->text, dynamic.type->range, *std::move(labels), dynamic.content, inner});
    failed = !evaluator.check(evaluator.budget().spend(work_for(blocks.back())), dynamic.type->range);
  });
  if (failed) blocks.clear();
  return blocks;
}

}  // namespace

std::vector<ExpandedBlock> expand_blocks(const Body& body, const Scope& scope, Evaluator& evaluator) {
  std::vector<ExpandedBlock> blocks;
  for (const Block& block : body.blocks) {
    ExpandedBlock written{block.type, block.type_range, block.labels, &block.body, scope, block.assigned};
    if (!evaluator.check(evaluator.budget().spend(work_for(written)), block.type_range)) return {};
    // In HCL1, `dynamic = { }` is a map like any other.
    if (block.type != "dynamic" || block.assigned) {
      blocks.push_back(std::move(written));
    } else if (const std::optional<DynamicBlock> dynamic =
                   read_dynamic_block(block, evaluator.diagnostics())) {
      std::ranges::move(generate(*dynamic, scope, evaluator), std::back_inserter(blocks));
    }
  }
  return blocks;
}

}  // namespace berth::hcl
