#pragma once

#include <cstdint>
#include <deque>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "tmpl/limits.hpp"
#include "tmpl/value.hpp"

namespace berth::tmpl {

// Thrown inside the library, which hands it out as a Fault. It never holds a value that a render computed.
struct Failure {
  std::string message;
  std::string hint;
};

[[noreturn]] void fail(std::string_view message, std::string_view hint = "");

// Owns what one render builds, and keeps account of its steps and memory. Any call may throw Failure.
class Heap {
 public:
  Heap(uint64_t steps, uint64_t bytes) : steps_(steps), bytes_(bytes) {}

  void spend(uint64_t steps);
  // For reading this much text.
  void spend_on_text(size_t bytes) { spend(bytes / bytes_per_step); }
  // For one element of a walk over a value.
  void visit(int depth);
  // Throws unless this many steps are left, and spends none.
  void afford(uint64_t steps) const;
  // Call before building `count` things of `bytes` each.
  void allocate(uint64_t bytes, uint64_t count = 1);

  Value string(std::string text, const Type& type = types::string);
  Value list(std::vector<Value> items, const Type& type = types::list);
  // Fields left out at the end are zero.
  Value record(const Type& type, std::initializer_list<Value> fields) { return list(fields, type); }
  Value map(const Type& type = types::dict);
  Value channel(int64_t start, int64_t stop);

  void set(const Value& map, const Value& key, const Value& value);
  void set(const Value& map, std::string_view key, const Value& value) { set(map, Value::view(key), value); }

 private:
  friend class Buffer;
  friend class ListBuilder;

  uint64_t steps_;
  uint64_t bytes_;
  uint64_t steps_left_ = steps_;
  uint64_t bytes_left_ = bytes_;
  std::deque<std::string> strings_;
  std::deque<std::vector<Value>> lists_;
  std::deque<Members> maps_;
  std::deque<Channel> channels_;
};

// Text that is paid for as it grows.
class Buffer {
 public:
  explicit Buffer(Heap& heap) : heap_(heap) {}

  void add(std::string_view text);
  void add(char byte) { add(std::string_view(&byte, 1)); }
  void add_code(char32_t code);
  void repeat(std::string_view text, uint64_t count);

  Heap& heap() const { return heap_; }
  const std::string& text() const { return text_; }
  std::string take() { return std::move(text_); }
  Value finish();

 private:
  Heap& heap_;
  std::string text_;
};

// A list that is paid for as it grows.
class ListBuilder {
 public:
  explicit ListBuilder(Heap& heap) : heap_(heap) {}

  void add(const Value& item);
  void add(std::span<const Value> items);

  std::span<Value> items() { return items_; }
  Value finish(const Type& type = types::list);

 private:
  Heap& heap_;
  std::vector<Value> items_;
};

// Go's reflect.DeepEqual.
bool deep_equal(Heap& heap, const Value& left, const Value& right, int depth = 0);

// Keeps the order of equal items. `key` gives a scalar.
void sort_by(Heap& heap, std::span<Value> items, Value (*key)(const Value&));
void sort_strings(Heap& heap, std::span<Value> items);

}  // namespace berth::tmpl
