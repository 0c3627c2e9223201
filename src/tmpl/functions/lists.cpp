#include <algorithm>
#include <array>

#include "tmpl/function.hpp"
#include "tmpl/functions/numbers.hpp"
#include "tmpl/strings.hpp"

namespace berth::tmpl {
namespace {

constexpr Type list_of_lists{"[][]interface {}", Kind::list, &types::list};

// consul-template's test: it finds numbers and strings in a list, and a string in a string.
bool holds_scalar(Heap& heap, const Value& whole, const Value& part) {
  if (whole.kind() == Kind::string) {
    heap.spend_on_text(whole.size());
    return part.is(whole.type()) && find_text(whole.as_string(), part.as_string()) != std::string_view::npos;
  }
  const bool can_be_found =
      part.kind() == Kind::integer || part.kind() == Kind::floating || part.kind() == Kind::string;
  return whole.kind() == Kind::list && can_be_found &&
         std::ranges::any_of(whole.items(), [&](const Value& item) {
           const bool are_integers = item.kind() == Kind::integer && part.kind() == Kind::integer;
           return deep_equal(heap, item, are_integers ? part.as_type(item.type()) : part);
         });
}

bool any_is(Call& call, bool held) {
  call.heap().spend(call[0].size());
  return std::ranges::any_of(
      call[0].items(), [&](const Value& part) { return holds_scalar(call.heap(), call[1], part) == held; });
}

bool holds_equal(Heap& heap, std::span<const Value> items, const Value& wanted) {
  return std::ranges::any_of(items, [&](const Value& item) { return deep_equal(heap, item, wanted); });
}

Value joined_lists(Heap& heap, std::span<const Value> first, std::span<const Value> second = {}) {
  ListBuilder items(heap);
  items.add(first);
  items.add(second);
  return items.finish();
}

Value concatenate(Call& call) {
  ListBuilder items(call.heap());
  for (size_t argument = 0; argument < call.size(); ++argument) {
    items.add(call.list(argument));
  }
  return items.items().empty() ? Value::zero(types::list) : items.finish();
}

Value all_but_one(Call& call, size_t skipped) {
  const std::span<const Value> items = call.list(0);
  return items.empty() ? Value::zero(types::list)
                       : Value::of(items.subspan(skipped, items.size() - 1), types::list);
}

Value reversed(Call& call) {
  ListBuilder items(call.heap());
  items.add(call.list(0));
  std::ranges::reverse(items.items());
  return items.finish();
}

Value filtered(Call& call, bool (*keeps)(Call&, std::span<const Value> kept, const Value& item)) {
  ListBuilder kept(call.heap());
  for (const Value& item : call.list(0)) {
    call.heap().spend(1);
    if (keeps(call, kept.items(), item)) kept.add(item);
  }
  return kept.finish();
}

bool is_filled(Call& /*call*/, std::span<const Value> /*kept*/, const Value& item) {
  return item.is_true();
}

bool is_new(Call& call, std::span<const Value> kept, const Value& item) {
  return !holds_equal(call.heap(), kept, item);
}

bool is_not_named(Call& call, std::span<const Value> /*kept*/, const Value& item) {
  return !holds_equal(call.heap(), call.from(1), item);
}

Value sublist(Call& call) {
  const std::span<const Value> items = call.list(0);
  if (items.empty()) return {};
  const size_t begin = call.size() > 1 ? static_cast<size_t>(loose_integer(call[1])) : 0;
  const size_t end = call.size() > 2 ? static_cast<size_t>(loose_integer(call[2])) : items.size();
  if (begin > end || end > items.size()) fail("sprig_slice: the bounds are out of range");
  return Value::of(items.subspan(begin, end - begin), call[0].type());
}

Value chunks_of(Call& call) {
  if (call.integer(0) <= 0) call.refuse(0, "is not positive");
  ListBuilder chunks(call.heap());
  for (std::span<const Value> rest = call.list(1); !rest.empty();) {
    const size_t size = std::min<size_t>(call[0].as_unsigned(), rest.size());
    chunks.add(Value::of(rest.first(size), types::list));
    rest = rest.subspan(size);
  }
  return chunks.finish(list_of_lists);
}

constexpr auto list_table = std::to_array<Function>({
    {"in", "aa", [](Call& call) { return Value::boolean(holds_scalar(call.heap(), call[0], call[1])); }},
    {"contains", "aa",
     [](Call& call) { return Value::boolean(holds_scalar(call.heap(), call[1], call[0])); }},
    {"containsAll", "la", [](Call& call) { return Value::boolean(!any_is(call, false)); }},
    {"containsAny", "la", [](Call& call) { return Value::boolean(any_is(call, true)); }},
    {"containsNone", "la", [](Call& call) { return Value::boolean(!any_is(call, true)); }},
    {"containsNotAll", "la", [](Call& call) { return Value::boolean(any_is(call, false)); }},
    {"sprig_list sprig_tuple", "a*", [](Call& call) { return joined_lists(call.heap(), call.from(0)); }},
    {"sprig_append sprig_push sprig_mustAppend sprig_mustPush", "aa",
     [](Call& call) { return joined_lists(call.heap(), call.list(0), call.from(1)); }},
    {"sprig_prepend sprig_mustPrepend", "aa",
     [](Call& call) { return joined_lists(call.heap(), call.from(1), call.list(0)); }},
    {"sprig_concat", "a*", concatenate},
    {"sprig_first sprig_mustFirst", "a",
     [](Call& call) { return call.list(0).empty() ? Value() : call.list(0).front(); }},
    {"sprig_last sprig_mustLast", "a",
     [](Call& call) { return call.list(0).empty() ? Value() : call.list(0).back(); }},
    {"sprig_rest sprig_mustRest", "a", [](Call& call) { return all_but_one(call, 1); }},
    {"sprig_initial sprig_mustInitial", "a", [](Call& call) { return all_but_one(call, 0); }},
    {"sprig_reverse sprig_mustReverse", "a", reversed},
    {"sprig_compact sprig_mustCompact", "a", [](Call& call) { return filtered(call, is_filled); }},
    {"sprig_uniq sprig_mustUniq", "a", [](Call& call) { return filtered(call, is_new); }},
    {"sprig_without sprig_mustWithout", "aa*", [](Call& call) { return filtered(call, is_not_named); }},
    {"sprig_has sprig_mustHas", "aa",
     [](Call& call) {
       return Value::boolean(!call[1].is_none() && holds_equal(call.heap(), call.list(1), call[0]));
     }},
    {"sprig_slice sprig_mustSlice", "aa*", sublist},
    {"sprig_chunk sprig_mustChunk", "ia", chunks_of},
});

}  // namespace

std::span<const Function> list_functions() {
  return list_table;
}

}  // namespace berth::tmpl
