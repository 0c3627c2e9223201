#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include "base/text.hpp"
#include "hcl/function.hpp"

namespace berth::hcl {
namespace {

Value as_list(const Call& call, size_t index) {
  return call.as(index, Type::list(Type::any()));
}

// A tuple if `model` is a tuple or an object, and otherwise a list with its element type.
Value sequence_like(const Value& model, Value::Items items) {
  if (model.kind() == Kind::tuple || model.kind() == Kind::object) return Value::tuple(std::move(items));
  return Value::list(model.type().element(), std::move(items));
}

std::optional<Type> common_type(const Call& call) {
  std::vector<Type> types;
  for (size_t index = 0; index < call.size(); ++index) {
    types.push_back(call.nullable(index).type());
  }
  return unify(types);
}

Value chunk_list(Call& call) {
  const Value list = as_list(call, 0);
  const Value::Items& items = list.items();
  const int64_t wanted = call.integer(1, 0, INT64_MAX);
  const int64_t size = wanted == 0 ? std::ssize(items) : wanted;
  Value::Items chunks;
  for (auto begin = items.begin(); begin != items.end();) {
    const auto end = begin + std::min<int64_t>(size, items.end() - begin);
    chunks.push_back(Value::list(list.type().element(), {begin, end}));
    begin = end;
  }
  return Value::list(list.type(), std::move(chunks));
}

Value coalesce(Call& call) {
  const std::optional<Type> type = common_type(call);
  if (!type) throw CallError{"the arguments must all have the same type"};
  for (size_t index = 0; index < call.size(); ++index) {
    if (!call.nullable(index).is_null()) return call.as(index, *type);
  }
  throw CallError{"every argument is null"};
}

Value coalesce_list(Call& call) {
  for (size_t index = 0; index < call.size(); ++index) {
    if (!call.nullable(index).is_null() && !call.ordered(index).empty()) return call.value(index);
  }
  throw CallError{"every list is empty"};
}

Value compact(Call& call) {
  Value::Items items = call.as(0, Type::list(Type::string())).items();
  std::erase_if(items, [](const Value& item) { return item.is_null() || item.as_string().empty(); });
  return Value::list(Type::string(), std::move(items));
}

Value concat(Call& call) {
  Value::Items items;
  bool all_lists = true;
  for (size_t index = 0; index < call.size(); ++index) {
    items.insert(items.end(), call.ordered(index).begin(), call.ordered(index).end());
    all_lists = all_lists && call.value(index).kind() == Kind::list;
  }
  const Value joined = Value::tuple(std::move(items));
  const std::optional<Type> type = all_lists ? common_type(call) : std::nullopt;
  return type ? Call::take(convert(joined, *type)) : joined;
}

Value contains(Call& call) {
  const Value::Items& items = call.sequence(0);
  return Value::boolean(std::ranges::find(items, call.value(1)) != items.end());
}

Value distinct(Call& call) {
  const Value list = as_list(call, 0);
  std::set<std::string> seen;
  Value::Items items;
  for (const Value& item : list.items()) {
    if (seen.insert(identity_key(item)).second) items.push_back(item);
  }
  return sequence_like(list, std::move(items));
}

Value element(Call& call) {
  const Value::Items& items = call.ordered(0);
  if (items.empty()) throw CallError{"the list is empty", 0};
  const int64_t size = std::ssize(items);
  return items[static_cast<size_t>((call.integer(1) % size + size) % size)];
}

void flatten_into(Value::Items& flat, const Value::Items& items) {
  for (const Value& item : items) {
    item.is_sequence() ? flatten_into(flat, item.items()) : flat.push_back(item);
  }
}

Value flatten(Call& call) {
  Value::Items flat;
  flatten_into(flat, call.sequence(0));
  return Value::tuple(std::move(flat));
}

Value index_into(Call& call) {
  if (call.value(0).is_mapping()) {
    const Value* member = call.value(0).find(call.text(1));
    if (member == nullptr) throw CallError{"the map has no key " + quote(call.text(1)), 1};
    return *member;
  }
  const Value::Items& items = call.ordered(0);
  if (!call.value(1).is_number()) throw CallError{"expected a position, got " + call.value(1).describe(), 1};
  if (items.empty()) throw CallError{"the list is empty", 0};
  return items[static_cast<size_t>(call.integer(1, 0, std::ssize(items) - 1))];
}

Value keys(Call& call) {
  Value::Items names;
  for (const auto& [name, member] : call.mapping(0)) {
    names.push_back(Value::string(name));
  }
  return call.value(0).kind() == Kind::map ? Value::list(Type::string(), std::move(names))
                                           : Value::tuple(std::move(names));
}

Value values(Call& call) {
  Value::Items items;
  for (const auto& [name, member] : call.mapping(0)) {
    items.push_back(member);
  }
  return sequence_like(call.value(0), std::move(items));
}

Value length(Call& call) {
  const Value& subject = call.value(0);
  if (subject.is_string())
    throw CallError{"expected a list or a map; strlen() gives the length of a string", 0};
  return Value::integer(subject.is_mapping() ? std::ssize(subject.members()) : std::ssize(call.sequence(0)));
}

Value lookup(Call& call) {
  const Value::Members& members = call.mapping(0);
  Value fallback = call.value(2);
  if (call.value(0).kind() == Kind::map) {
    call.spend(fallback.element_count() + fallback.byte_count() / bytes_per_work);
    fallback = call.as(2, call.value(0).type().element());
  }
  const auto found = members.find(call.text(1));
  return found == members.end() ? fallback : found->second;
}

Value merge(Call& call) {
  Value::Members merged;
  bool same_maps = call.size() > 0;
  for (size_t index = 0; index < call.size(); ++index) {
    const Value& next = call.nullable(index);
    same_maps = same_maps && next.kind() == Kind::map && next.type() == call.nullable(0).type();
    if (next.is_null()) continue;
    for (const auto& [name, member] : call.mapping(index)) {
      merged.insert_or_assign(name, member);
    }
  }
  return same_maps ? Value::map(call.nullable(0).type().element(), std::move(merged))
                   : Value::object(std::move(merged));
}

Value range(Call& call) {
  Number next = call.size() > 1 ? call.number(0) : Number(0);
  const Number end = call.number(call.size() > 1 ? 1 : 0);
  const Number step = call.size() > 2 ? call.number(2) : Number(end < next ? -1 : 1);
  const bool down = step.sign() < 0;
  if (down ? end > next : end < next) throw CallError{"the step leads away from the end", 2};
  Value::Items items;
  for (; down ? next > end : next < end; next = Call::take(next.plus(step))) {
    if (items.size() == max_range_length) {
      throw CallError{fmt::format("it would make more than the limit of {} values", max_range_length)};
    }
    call.spend(next.is_small() ? 1 : 8);
    items.push_back(Value::number(next));
  }
  return Value::list(Type::number(), std::move(items));
}

// The arguments as sets of one type.
Value::Items as_sets(Call& call) {
  Value::Items sets;
  for (size_t index = 0; index < call.size(); ++index) {
    sets.push_back(call.as(index, Type::set(Type::any())));
  }
  return Call::take(convert(Value::tuple(std::move(sets)), Type::list(Type::any()))).items();
}

Value set_union(Call& call) {
  const Value::Items sets = as_sets(call);
  Value::Items items;
  for (const Value& set : sets) {
    items.insert(items.end(), set.items().begin(), set.items().end());
  }
  return Value::set(sets.front().type().element(), std::move(items));
}

Value set_intersection(Call& call) {
  const Value::Items sets = as_sets(call);
  std::map<std::string, size_t> counts;
  Value::Items items;
  for (const Value& set : sets) {
    for (const Value& item : set.items()) {
      if (++counts[identity_key(item)] == sets.size()) items.push_back(item);
    }
  }
  return Value::set(sets.front().type().element(), std::move(items));
}

Value set_product(Call& call) {
  Value::Items factors;
  std::vector<Type> types;
  size_t count = 1;
  bool has_set = false;
  for (size_t index = 0; index < call.size(); ++index) {
    has_set = has_set || call.value(index).kind() == Kind::set;
    factors.push_back(as_list(call, index));
    types.push_back(factors.back().type().element());
    count = std::min<size_t>(count * factors.back().items().size(), max_work + 1);
  }
  call.spend(count * (factors.size() + 1));
  Value::Items rows;
  for (size_t row = 0; row < count; ++row) {
    Value::Items cells(factors.size());
    size_t rest = row;
    for (size_t column = factors.size(); column-- > 0;) {
      const Value::Items& choices = factors[column].items();
      cells[column] = choices[rest % choices.size()];
      rest /= choices.size();
    }
    rows.push_back(Value::tuple(std::move(cells)));
  }
  Value product = Value::list(Type::tuple(std::move(types)), std::move(rows));
  call.admit(product);
  return has_set ? Value::set(product.type().element(), product.items()) : product;
}

Value slice(Call& call) {
  const Value::Items& items = call.ordered(0);
  const int64_t end = call.integer(2, 0, std::ssize(items));
  const int64_t begin = call.integer(1, 0, end);
  return sequence_like(call.value(0), {items.begin() + begin, items.begin() + end});
}

Value sort(Call& call) {
  std::vector<std::string> texts = call.texts(0);
  std::ranges::sort(texts);
  return list_of_strings(texts);
}

Value zip_map(Call& call) {
  const std::vector<std::string> names = call.texts(0);
  const Value::Items& items = call.ordered(1);
  if (names.size() != items.size()) {
    throw CallError{fmt::format("got {} but {}", count_of(std::ssize(names), "key"),
                                count_of(std::ssize(items), "value"))};
  }
  Value::Members members;
  for (size_t index = 0; index < names.size(); ++index) {
    members.insert_or_assign(names[index], items[index]);
  }
  if (call.value(1).kind() == Kind::tuple) return Value::object(std::move(members));
  return Value::map(call.value(1).type().element(), std::move(members));
}

constexpr std::array collection_table{
    Function{"chunklist", 2, 2, chunk_list},
    Function{"coalesce", 1, many, coalesce},
    Function{"coalescelist", 1, many, coalesce_list, true},
    Function{"compact", 1, 1, compact},
    Function{"concat", 1, many, concat},
    Function{"contains", 2, 2, contains},
    Function{"distinct", 1, 1, distinct},
    Function{"element", 2, 2, element, true},
    Function{"flatten", 1, 1, flatten},
    Function{"index", 2, 2, index_into, true},
    Function{"keys", 1, 1, keys},
    Function{"length", 1, 1, length, true},
    Function{"lookup", 3, 3, lookup, true},
    Function{"merge", 0, many, merge},
    Function{"range", 1, 3, range},
    Function{"setintersection", 1, many, set_intersection},
    Function{"setproduct", 2, many, set_product},
    Function{"setunion", 1, many, set_union},
    Function{"slice", 3, 3, slice},
    Function{"sort", 1, 1, sort},
    Function{"values", 1, 1, values},
    Function{"zipmap", 2, 2, zip_map},
};

}  // namespace

std::span<const Function> collection_functions() {
  return collection_table;
}

}  // namespace berth::hcl
