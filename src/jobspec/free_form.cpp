#include "jobspec/free_form.hpp"

#include <cmath>
#include <map>
#include <vector>

#include "base/json_writer.hpp"

namespace berth::jobspec {
namespace {

class FreeFormWriter {
 public:
  FreeFormWriter(const Context& context, const hcl::Scope& scope) : context_(context), scope_(scope) {}

  RawJson write(const hcl::Body& body, Place& place) {
    write_body(body, place, true);
    return {out_.take()};
  }

 private:
  // Blocks win over an argument of the same name.
  struct Member {
    const hcl::Attribute* attribute = nullptr;
    std::vector<const hcl::Block*> blocks;
  };

  std::map<std::string_view, Member> members_of(const hcl::Body& body) const {
    std::map<std::string_view, Member> members;
    for (const hcl::Attribute& attribute : body.attributes) {
      members[attribute.name].attribute = &attribute;
    }
    if (context_.dialect == Dialect::json) return members;
    for (const hcl::Block& block : body.blocks) {
      members[block.type].blocks.push_back(&block);
    }
    return members;
  }

  void write_body(const hcl::Body& body, Place& place, bool is_outermost) {
    out_.begin_object();
    for (const auto& [name, member] : members_of(body)) {
      if (context_.has_given_up()) break;
      if (member.blocks.empty()) {
        write_attribute(*member.attribute, place[name], is_outermost);
      } else {
        write_blocks(member.blocks, place[name]);
      }
    }
    out_.end_object();
  }

  void write_attribute(const hcl::Attribute& attribute, Place& place, bool is_outermost) {
    place.range = attribute.name_range;
    const std::optional<hcl::Value> value = context_.evaluator.evaluate(*attribute.expression, scope_);
    if (!value || (value->is_null() && is_outermost) || !pay_for(attribute.name, attribute.name_range))
      return;
    const bool is_block =
        attribute.expression->form == hcl::Form::object && context_.dialect != Dialect::json;
    out_.key(attribute.name);
    if (is_block) out_.begin_array();
    write_value(*value, attribute.expression->range);
    if (is_block) out_.end_array();
  }

  void write_blocks(const std::vector<const hcl::Block*>& blocks, Place& place) {
    place.range = blocks.front()->type_range;
    out_.key(blocks.front()->type);
    out_.begin_array();
    for (size_t i = 0; i < blocks.size() && pay_for(blocks[i]->type, blocks[i]->type_range); ++i) {
      write_block(*blocks[i], place[i]);
    }
    out_.end_array();
  }

  void write_block(const hcl::Block& block, Place& place) {
    place.range = block.type_range;
    for (const hcl::Label& label : block.labels) {
      if (!pay_for(label.text, label.range)) return;
      out_.begin_object();
      out_.key(label.text);
      out_.begin_array();
    }
    write_body(block.body, place, false);
    for (size_t i = 0; i < block.labels.size(); ++i) {
      out_.end_array();
      out_.end_object();
    }
  }

  // A dynamic block can repeat a body many times, and names cost nothing to evaluate.
  bool pay_for(std::string_view name, const hcl::Range& range) {
    constexpr uint64_t bytes_per_member = 256;
    hcl::Evaluator& evaluator = context_.evaluator;
    return evaluator.check(evaluator.budget().spend_bytes(bytes_per_member + name.size()), range);
  }

  void write_number(const hcl::Number& number, const hcl::Range& range) {
    if (const std::optional<int64_t> whole = number.to_int64()) return out_.integer(*whole);
    if (std::isfinite(number.to_double())) return out_.number(number.to_double());
    context_.error(range, "this number is too large for JSON");
  }

  void write_value(const hcl::Value& value, const hcl::Range& range) {
    if (value.is_null()) return out_.null();
    if (value.is_bool()) return out_.boolean(value.as_bool());
    if (value.is_number()) return write_number(value.as_number(), range);
    if (value.is_string()) return out_.string(value.as_string());
    if (value.is_sequence()) {
      out_.begin_array();
      for (const hcl::Value& item : value.items()) {
        write_value(item, range);
      }
      return out_.end_array();
    }
    out_.begin_object();
    for (const auto& [key, member] : value.members()) {
      out_.key(key);
      write_value(member, range);
    }
    out_.end_object();
  }

  const Context& context_;
  const hcl::Scope& scope_;
  JsonWriter out_;
};

}  // namespace

RawJson read_free_form(const Context& context, const hcl::ExpandedBlock& block, Place& place) {
  place.range = block.type_range;
  return FreeFormWriter(context, block.scope).write(*block.body, place);
}

}  // namespace berth::jobspec
