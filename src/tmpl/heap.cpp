#include "tmpl/heap.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/utf8.hpp"

namespace berth::tmpl {
namespace {

// What the allocator and the Heap's own lists take for each object.
constexpr size_t overhead_bytes = 48;

}  // namespace

void fail(std::string_view message, std::string_view hint) {
  throw Failure{std::string(message), std::string(hint)};
}

void Heap::afford(uint64_t steps) const {
  if (steps > steps_left_) fail(fmt::format("rendering takes more than the limit of {} steps", steps_));
}

void Heap::spend(uint64_t steps) {
  afford(steps);
  steps_left_ -= steps;
}

void Heap::visit(int depth) {
  spend(1);
  if (depth <= max_value_depth) return;
  fail(fmt::format("a value is nested deeper than the limit of {} levels", max_value_depth),
       "does it hold itself?");
}

void Heap::allocate(uint64_t bytes, uint64_t count) {
  if (bytes != 0 && count > bytes_left_ / bytes) {
    fail(fmt::format("rendering builds more than the limit of {} MiB", bytes_ >> 20));
  }
  bytes_left_ -= bytes * count;
}

Value Heap::string(std::string text, const Type& type) {
  allocate(text.size() + overhead_bytes);
  return Value::view(strings_.emplace_back(std::move(text)), type);
}

Value Heap::list(std::vector<Value> items, const Type& type) {
  allocate(items.size() * sizeof(Value) + overhead_bytes);
  return Value::of(lists_.emplace_back(std::move(items)), type);
}

Value Heap::map(const Type& type) {
  allocate(overhead_bytes);
  return Value::of(maps_.emplace_back(), type);
}

Value Heap::channel(int64_t start, int64_t stop) {
  allocate(sizeof(Channel));
  return Value::of(channels_.emplace_back(Channel{start, stop}));
}

void Heap::set(const Value& map, const Value& key, const Value& value) {
  if (map.is_nil()) fail("the map is nil");
  spend(2 + (key.kind() == Kind::string ? key.size() / bytes_per_step : 0));
  if (map.mutable_members().insert_or_assign(key, value).second) allocate(2 * sizeof(Value) + overhead_bytes);
}

void Buffer::add(std::string_view text) {
  heap_.allocate(text.size());
  text_ += text;
}

void Buffer::add_code(char32_t code) {
  const size_t before = text_.size();
  append_utf8(text_, code);
  heap_.allocate(text_.size() - before);
}

void Buffer::repeat(std::string_view text, uint64_t count) {
  if (text.empty()) return;
  heap_.allocate(text.size(), count);
  if (text.size() == 1) return void(text_.append(count, text.front()));
  for (; count > 0; --count) {
    text_ += text;
  }
}

Value Buffer::finish() {
  heap_.allocate(overhead_bytes);
  text_.shrink_to_fit();
  return Value::view(heap_.strings_.emplace_back(take()));
}

void ListBuilder::add(const Value& item) {
  heap_.allocate(sizeof(Value));
  items_.push_back(item);
}

void ListBuilder::add(std::span<const Value> items) {
  heap_.allocate(sizeof(Value), items.size());
  items_.insert(items_.end(), items.begin(), items.end());
}

Value ListBuilder::finish(const Type& type) {
  heap_.allocate(overhead_bytes);
  items_.shrink_to_fit();
  return Value::of(heap_.lists_.emplace_back(std::move(items_)), type);
}

bool deep_equal(Heap& heap, const Value& left, const Value& right, int depth) {
  heap.visit(depth);
  if (left.is_none() || right.is_none()) return left.is_none() == right.is_none();
  if (!left.is(right.type()) || left.is_nil() != right.is_nil()) return false;
  const auto same = [&](const Value& one, const Value& other) {
    return deep_equal(heap, one, other, depth + 1);
  };
  switch (left.kind()) {
    case Kind::floating:
      return left.as_float() == right.as_float();
    case Kind::complex:
      return left.as_float() == right.as_float() && left.imaginary() == right.imaginary();
    case Kind::string:
      if (left.size() == right.size()) heap.spend_on_text(left.size());
      return left.as_string() == right.as_string();
    case Kind::list:
    case Kind::record:
      return left.size() == right.size() &&
             (left.shares_content(right) || std::ranges::equal(left.items(), right.items(), same));
    case Kind::map:
      return left.shares_content(right) ||
             std::ranges::equal(left.members(), right.members(), [&](const auto& one, const auto& other) {
               return same(one.first, other.first) && same(one.second, other.second);
             });
    default:
      return left.as_integer() == right.as_integer() && left.shares_content(right);
  }
}

void sort_by(Heap& heap, std::span<Value> items, Value (*key)(const Value&)) {
  heap.allocate(2 * sizeof(Value) + sizeof(size_t), items.size());
  std::vector<std::pair<Value, Value>> keyed;
  std::vector<size_t> order;
  for (const Value& item : items) {
    order.push_back(keyed.size());
    keyed.emplace_back(key(item), item);
  }
  std::ranges::sort(order, [&](size_t left, size_t right) {
    const Value& first = keyed[left].first;
    const Value& second = keyed[right].first;
    heap.spend(1 + (first.kind() == Kind::string ? first.size() / (8 * bytes_per_step) : 0));
    return left < right ? !KeyOrder()(second, first) : KeyOrder()(first, second);
  });
  std::ranges::transform(order, items.begin(), [&](size_t index) { return keyed[index].second; });
}

void sort_strings(Heap& heap, std::span<Value> items) {
  sort_by(heap, items, [](const Value& item) { return item; });
}

}  // namespace berth::tmpl
