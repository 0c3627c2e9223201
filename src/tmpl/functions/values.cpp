#include <algorithm>
#include <array>

#include "tmpl/function.hpp"
#include "tmpl/strings.hpp"

// Sprig's functions on values of any type.
namespace berth::tmpl {
namespace {

Value first_filled(Call& call) {
  const std::span<const Value> values = call.from(0);
  const auto found = std::ranges::find_if(values, &Value::is_true);
  return found == values.end() ? Value() : *found;
}

// Only maps can change, so records and scalars stay shared.
Value deep_copy(Heap& heap, const Value& value, int depth) {
  heap.visit(depth);
  if (value.is_nil() || (value.kind() != Kind::map && value.kind() != Kind::list)) return value;
  if (value.kind() == Kind::list) {
    ListBuilder items(heap);
    for (const Value& item : value.items()) {
      items.add(deep_copy(heap, item, depth + 1));
    }
    return items.finish(value.type());
  }
  const Value map = heap.map(value.type());
  for (const auto& [key, member] : value.members()) {
    heap.set(map, key, deep_copy(heap, member, depth + 1));
  }
  return map;
}

std::string_view go_type_of(const Value& value) {
  return value.is_none() ? "<nil>" : value.type().name;
}

std::string_view go_kind_of(const Value& value) {
  constexpr std::array names{"invalid", "bool",  "int64", "uint64", "float64", "complex128",
                             "string",  "slice", "map",   "struct", "chan"};
  if (value.type().pointer) return "ptr";
  return value.is(types::int_) || value.is(types::uint8) ? value.type().name
                                                         : names[static_cast<size_t>(value.kind())];
}

Value has_type_or_points_to_it(Call& call) {
  return Value::boolean(call.text(0) == go_type_of(call[1]) ||
                        call.text(0) == without_prefix(go_type_of(call[1]), "*"));
}

constexpr auto value_table = std::to_array<Function>({
    {"sprig_default", "aa*", [](Call& call) { return call[call.size() > 1 && call[1].is_true() ? 1 : 0]; }},
    {"sprig_empty", "a", [](Call& call) { return Value::boolean(!call[0].is_true()); }},
    {"sprig_coalesce", "a*", first_filled},
    {"sprig_all", "a*",
     [](Call& call) { return Value::boolean(std::ranges::all_of(call.from(0), &Value::is_true)); }},
    {"sprig_any", "a*", [](Call& call) { return Value::boolean(first_filled(call).is_true()); }},
    {"sprig_ternary", "aab", [](Call& call) { return call[call[2].as_bool() ? 0 : 1]; }},
    {"sprig_deepCopy sprig_mustDeepCopy", "a", [](Call& call) { return deep_copy(call.heap(), call[0], 0); }},
    {"sprig_deepEqual", "aa",
     [](Call& call) { return Value::boolean(deep_equal(call.heap(), call[0], call[1])); }},
    {"sprig_typeOf", "a", [](Call& call) { return Value::view(go_type_of(call[0])); }},
    {"sprig_typeIs", "sa", [](Call& call) { return Value::boolean(call.text(0) == go_type_of(call[1])); }},
    {"sprig_typeIsLike", "sa", has_type_or_points_to_it},
    {"sprig_kindOf", "a", [](Call& call) { return Value::view(go_kind_of(call[0])); }},
    {"sprig_kindIs", "sa", [](Call& call) { return Value::boolean(call.text(0) == go_kind_of(call[1])); }},
});

}  // namespace

std::span<const Function> value_functions() {
  return value_table;
}

}  // namespace berth::tmpl
