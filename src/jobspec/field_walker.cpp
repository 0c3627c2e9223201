#include "jobspec/field_walker.hpp"

#include <utility>

namespace berth::jobspec {
namespace {

std::string singular(std::string_view plural) {
  if (plural.ends_with("ies")) return std::string(plural.substr(0, plural.size() - 3)) + "y";
  return std::string(plural.substr(0, plural.size() - 1));
}

void add_entries(const Context& context, const hcl::ExpandedBlock& block, std::vector<Argument>& entries) {
  hcl::Evaluator& evaluator = context.evaluator;
  for (const hcl::Attribute& attribute : block.body->attributes) {
    if (context.has_given_up()) return;
    if (!evaluator.check(evaluator.budget().spend_bytes(attribute.name.size()), attribute.name_range)) return;
    const hcl::Range& range = attribute.expression->range;
    std::optional<hcl::Value> value = evaluator.evaluate(*attribute.expression, block.scope);
    if (value && value->is_null()) {
      context.error(range, fmt::format("{} in {} is null", quote(attribute.name), block.type),
                    "give it a value or leave it out");
    } else if (value) {
      entries.push_back({attribute.name, *std::move(value), attribute.name_range, range});
    }
  }
  if (context.dialect != Dialect::json && !block.body->blocks.empty()) {
    const hcl::Block& inner = block.body->blocks.front();
    context.error(inner.type_range, fmt::format("{} holds only NAME = VALUE lines, not blocks", block.type),
                  inner.type == "dynamic" ? "to compute its keys, use a for expression" : "");
  }
}

}  // namespace

FieldName field_name(std::string_view member, const Spelling& spelling, bool repeats) {
  std::string written(spelling.name);
  if (written.empty()) written = repeats ? singular(member) : std::string(member);
  if (written.ends_with('_')) written.pop_back();
  return {std::move(written), member, spelling.role};
}

void warn_if_unitless(const Context& context, const Argument& argument) {
  if (!argument.value.is_number()) return;
  const int64_t nanoseconds = argument.value.as_number().to_int64().value_or(0);
  if (nanoseconds <= 0 || Duration(nanoseconds) >= 1ms) return;
  context.warn(argument.range, fmt::format("{} has no unit, so it is read as nanoseconds", argument.name),
               fmt::format("for seconds, write \"{}s\"", nanoseconds));
}

std::optional<std::vector<Argument>> read_entries(BlockReader& reader, const FieldName& name) {
  const std::vector<hcl::ExpandedBlock> blocks = reader.blocks(name.written, 0);
  if (blocks.empty()) return std::nullopt;
  const Context& context = reader.context();
  // HCL1 merged repeated maps.
  if (blocks.size() > 1 && context.dialect != Dialect::hcl1)
    reader.report_repeat(blocks[1], blocks[0].type_range);
  if (name.role == Role::block_or_argument && context.dialect == Dialect::hcl2) {
    if (const auto argument = reader.argument(name.written))
      reader.report_repeat(blocks[0], argument->name_range);
  }

  reader.place()[name.member].range = blocks[0].type_range;
  std::vector<Argument> entries;
  for (const hcl::ExpandedBlock& block : blocks) {
    add_entries(context, block, entries);
  }
  return entries;
}

void read_field(BlockReader& reader, const FieldName& name, RawJson& field) {
  const std::optional<hcl::ExpandedBlock> block = reader.single_block(name.written);
  if (block) field = read_free_form(reader.context(), *block, reader.place()[name.member]);
}

}  // namespace berth::jobspec
