#include "jobspec/block_reader.hpp"

#include <algorithm>
#include <utility>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "hcl/hcl1.hpp"
#include "hcl/limits.hpp"

namespace berth::jobspec {
namespace {

bool contains(const std::vector<std::string_view>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool is_object(const hcl::ExpressionRef& expression) {
  return expression->form == hcl::Form::object;
}

// An object, or a list of nothing else.
bool has_only_objects(const hcl::ExpressionRef& expression) {
  return is_object(expression) ||
         (expression->form == hcl::Form::tuple && std::ranges::all_of(expression->operands, is_object));
}

// HCL1 and JSON may write `group "web" { }` as a block that holds a block named after the label.
bool holds_its_labels(const hcl::ExpandedBlock& block) {
  return block.labels.empty() &&
         std::ranges::all_of(block.body->attributes, has_only_objects, &hcl::Attribute::expression);
}

}  // namespace

void Context::error(const hcl::Range& range, std::string problem, std::string hint) const {
  hcl::report(evaluator.diagnostics(), hcl::error_at(range, std::move(problem), std::move(hint)));
}

void Context::warn(const hcl::Range& range, std::string problem, std::string hint) const {
  hcl::report(evaluator.diagnostics(), hcl::warning_at(range, std::move(problem), std::move(hint)));
}

bool Context::has_given_up() const {
  const auto errors = std::ranges::count(evaluator.diagnostics(), Severity::error, &Diagnostic::severity);
  return evaluator.budget().exhausted() || static_cast<size_t>(errors) >= hcl::max_diagnostics;
}

BlockReader::BlockReader(const Context& context, const hcl::ExpandedBlock& block, Place& place)
    : context_(context), block_(block), place_(place) {
  // A block becomes a large struct, so it costs more than an expression does.
  constexpr uint64_t work_per_block = 20;
  place.range = block.type_range;
  hcl::Evaluator& evaluator = context.evaluator;
  if (evaluator.check(evaluator.budget().spend(work_per_block + block.body->attributes.size()),
                      block.type_range)) {
    inner_ = hcl::expand_blocks(*block.body, block.scope, evaluator);
  }
}

std::optional<Argument> BlockReader::argument(std::string_view name, bool required) {
  argument_names_.push_back(name);
  std::optional<hcl::Attribute> attribute;
  if (const hcl::Attribute* written = block_.body->find_attribute(name)) {
    attribute = *written;
  } else if (!contains(block_names_, name)) {
    const auto map = std::ranges::find(inner_, name, &hcl::ExpandedBlock::type);
    if (map != inner_.end() && map->assigned)
      attribute = {map->type, map->type_range, hcl::body_as_expression(*map->body)};
  }

  std::optional<hcl::Value> value = hcl::Value();
  if (attribute) value = context_.evaluator.evaluate(*attribute->expression, block_.scope);
  if (!value) return std::nullopt;
  if (!value->is_null())
    return Argument{name, *std::move(value), attribute->name_range, attribute->expression->range};
  if (required)
    context_.error(block_.type_range,
                   fmt::format("the {} block needs the argument {}", block_.type, quote(name)));
  return std::nullopt;
}

std::vector<hcl::ExpandedBlock> BlockReader::blocks(std::string_view name, size_t labels) {
  block_names_.push_back(name);
  std::vector<hcl::ExpandedBlock> found;
  for (const hcl::ExpandedBlock& block : inner_) {
    if (block.type != name) continue;
    if (labels == 1 && context_.dialect != Dialect::hcl2 && holds_its_labels(block)) {
      for (const hcl::Block& named : block.body->blocks) {
        found.push_back(
            {block.type, named.type_range, {{named.type, named.type_range}}, &named.body, block.scope});
      }
    } else if (has_labels(block, labels)) {
      found.push_back(block);
    }
  }
  return found;
}

std::optional<hcl::ExpandedBlock> BlockReader::single_block(std::string_view name, size_t labels) {
  std::vector<hcl::ExpandedBlock> found = blocks(name, labels);
  if (found.empty()) return std::nullopt;
  if (found.size() > 1) report_repeat(found[1], found.front().type_range);
  return std::move(found.front());
}

bool BlockReader::has_labels(const hcl::ExpandedBlock& block, size_t count) const {
  if (block.labels.size() == count) return true;
  if (block.labels.empty()) {
    context_.error(block.type_range, fmt::format("the {} block needs a name", block.type),
                   fmt::format("write {} \"NAME\" {{ ... }}", block.type));
  } else {
    context_.error(
        block.labels[count].range,
        fmt::format("the {} block takes {}", block.type, count == 0 ? "no label" : "only one label"),
        fmt::format("remove {}", quote(block.labels[count].text)));
  }
  return false;
}

void BlockReader::report_repeat(const hcl::ExpandedBlock& block, const hcl::Range& first) const {
  context_.error(block.type_range, fmt::format("only one {} block is allowed here", block.type),
                 fmt::format("the first is on line {}", first.position().line));
}

// In JSON an object is both. Null and an empty list stand for no blocks, and the latter in HCL1 too.
bool BlockReader::is_also_block(const hcl::Attribute& attribute) const {
  if (context_.dialect == Dialect::hcl2) return false;
  const hcl::Expression& value = *attribute.expression;
  return has_only_objects(attribute.expression) ||
         (value.form == hcl::Form::literal && value.value.is_null());
}

void BlockReader::report_unknown() const {
  report_unknown_arguments();
  report_unknown_blocks();
}

void BlockReader::report_unknown_arguments() const {
  for (const hcl::Attribute& attribute : block_.body->attributes) {
    if (context_.has_given_up()) return;
    if (contains(argument_names_, attribute.name)) continue;
    if (!contains(block_names_, attribute.name)) {
      report_unknown_name(context_.dialect == Dialect::json ? "key" : "argument", attribute.name,
                          attribute.name_range);
    } else if (!is_also_block(attribute)) {
      context_.error(attribute.name_range,
                     fmt::format("{} is a block, not an argument", quote(attribute.name)),
                     fmt::format("write {} {{ ... }}, without \"=\"", attribute.name));
    }
  }
}

void BlockReader::report_unknown_blocks() const {
  // A dynamic block may generate nothing today and be wrong all the same.
  for (const hcl::Block& block : block_.body->blocks) {
    if (context_.has_given_up()) return;
    if (block.type != "dynamic" || block.labels.size() != 1) continue;
    const hcl::Label& type = block.labels.front();
    if (contains(block_names_, type.text)) continue;
    if (std::ranges::find(inner_, type.text, &hcl::ExpandedBlock::type) == inner_.end()) {
      report_unknown_name("block", type.text, type.range);
    }
  }
  for (const hcl::ExpandedBlock& block : inner_) {
    if (context_.has_given_up()) return;
    if (contains(block_names_, block.type)) continue;
    if (!contains(argument_names_, block.type)) {
      report_unknown_name(context_.dialect == Dialect::json ? "key" : "block", block.type, block.type_range);
    } else if (!block.assigned) {
      context_.error(block.type_range, fmt::format("{} is an argument, not a block", quote(block.type)),
                     fmt::format("write {} = ...", block.type));
    }
  }
}

void BlockReader::report_unknown_name(std::string_view kind, std::string_view name,
                                      const hcl::Range& range) const {
  std::string hint;
  if (name == "name" && !block_.labels.empty()) hint = "the block's label is its name";
  if (hint.empty() && context_.hint_if_misplaced) hint = context_.hint_if_misplaced(name, block_.type);
  if (hint.empty()) hint = did_you_mean(name, known_names());
  const std::string where = block_.type.empty() ? "at the top of the file" : "in " + block_.type;
  context_.error(range, fmt::format("unknown {} {} {}", kind, quote(name), where), std::move(hint));
}

std::vector<std::string_view> BlockReader::known_names() const {
  std::vector<std::string_view> names = argument_names_;
  names.insert(names.end(), block_names_.begin(), block_names_.end());
  return names;
}

}  // namespace berth::jobspec
