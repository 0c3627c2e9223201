#include <array>

#include "tmpl/function.hpp"
#include "tmpl/print.hpp"

// Where Go would give the keys or the values of a map in random order, these give them in the keys' order.
namespace berth::tmpl {
namespace {

Value make_dict(Call& call) {
  const Value dict = call.heap().map();
  for (size_t key = 0; key < call.size(); key += 2) {
    call.heap().set(dict, to_text(call.heap(), call[key]),
                    key + 1 < call.size() ? call[key + 1] : Value::view(""));
  }
  return dict;
}

Value get_member(Call& call) {
  const Value* member = call[0].find(call[1]);
  return member == nullptr ? Value::view("") : *member;
}

Value set_member(Call& call) {
  call.heap().set(call[0], call[1], call[2]);
  return call[0];
}

Value unset_member(Call& call) {
  if (!call[0].is_nil()) call[0].mutable_members().erase(call[1]);
  return call[0];
}

Value pluck_members(Call& call) {
  ListBuilder found(call.heap());
  for (const Value& dict : call.from(1)) {
    call.heap().spend_on_text(call[0].size());
    if (const Value* member = dict.find(call[0])) found.add(*member);
  }
  return found.finish();
}

Value keys_or_values(Call& call) {
  const bool wants_keys = call.name() == "sprig_keys";
  ListBuilder found(call.heap());
  for (const Value& dict : call.from(0)) {
    for (const auto& [key, member] : dict.members()) {
      found.add(wants_keys ? key : member);
    }
  }
  return found.finish(wants_keys ? types::strings : types::list);
}

Value pick_members(Call& call) {
  const Value picked = call.heap().map();
  for (const Value& key : call.from(1)) {
    if (const Value* member = call[0].find(key)) call.heap().set(picked, key, *member);
  }
  return picked;
}

Value omit_members(Call& call) {
  const Value kept = call.heap().map();
  for (const auto& [key, member] : call[0].members()) {
    call.heap().set(kept, key, member);
  }
  for (const Value& key : call.from(1)) {
    kept.mutable_members().erase(key);
  }
  return kept;
}

// Maps on both sides are merged in turn. Without `overwrites`, only what is absent or empty is filled.
void merge_into(Heap& heap, const Value& target, const Value& source, bool overwrites, int depth) {
  for (const auto& [key, member] : source.members()) {
    heap.visit(depth);
    if (key.kind() == Kind::string) heap.spend_on_text(key.size());
    const Value* present = target.find(key);
    const bool is_filled = present != nullptr && present->is_true();
    if (is_filled && present->kind() == Kind::map && present->is(member.type())) {
      merge_into(heap, Value(*present), Value(member), overwrites, depth + 1);
    } else if (overwrites || (!is_filled && !member.is_none())) {
      heap.set(target, key, member);
    }
  }
}

Value merge_dicts(Call& call) {
  const bool overwrites = call.name().find("Over") != std::string_view::npos;
  const Value target = call[0].is_nil() ? call.heap().map() : call[0];
  for (const Value& source : call.from(1)) {
    merge_into(call.heap(), target, source, overwrites, 0);
  }
  return target;
}

// KEY... DEFAULT DICT
Value dig_member(Call& call) {
  Value value = call[call.size() - 1];
  for (size_t key = 0; key + 2 < call.size(); ++key) {
    if (!call[key].is(types::string)) call.refuse_type(key, "string");
    if (!value.is(types::dict)) call.refuse(key, "is looked for in something that is no dict");
    const Value* member = value.find(call[key]);
    if (member == nullptr) return call[call.size() - 2];
    value = *member;
  }
  return value;
}

constexpr auto dict_table = std::to_array<Function>({
    {"mergeMap mergeMapWithOverride", "mm", merge_dicts},
    {"sprig_merge sprig_mustMerge sprig_mergeOverwrite sprig_mustMergeOverwrite", "mm*", merge_dicts},
    {"sprig_dict", "a*", make_dict},
    {"sprig_get", "ms", get_member},
    {"sprig_set", "msa", set_member},
    {"sprig_unset", "ms", unset_member},
    {"sprig_hasKey", "ms", [](Call& call) { return Value::boolean(call[0].find(call[1]) != nullptr); }},
    {"sprig_pluck", "sm*", pluck_members},
    {"sprig_keys", "m*", keys_or_values},
    {"sprig_values", "m", keys_or_values},
    {"sprig_pick", "ms*", pick_members},
    {"sprig_omit", "ms*", omit_members},
    {"sprig_dig", "aaaa*", dig_member},
});

}  // namespace

std::span<const Function> dict_functions() {
  return dict_table;
}

}  // namespace berth::tmpl
