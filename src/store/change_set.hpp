#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "store/state.hpp"

namespace berth::store {

// `before` is null for a new object, `after` for a removed one.
template <class T>
struct Change {
  std::string key;
  Ref<T> before;
  Ref<T> after;

  const T& latest() const { return after ? *after : *before; }
};

template <class T>
using Changes = std::vector<Change<T>>;

// Changes that become durable together or not at all. It keeps what it replaced, so it can be undone.
class ChangeSet {
 public:
  explicit ChangeSet(uint64_t index) : index_(index) {}

  uint64_t index() const { return index_; }
  size_t size() const;
  bool empty() const { return size() == 0; }

  // In the order in which they were made; a key may appear more than once.
  template <class T>
  const Changes<T>& of() const {
    return std::get<Changes<T>>(changes_);
  }

  // Changes `state` at once. A null `value` removes the key.
  template <class T>
  void apply(State& state, std::string key, Ref<T> value) {
    Ref<T> before = state.exchange<T>(key, value);
    if (!before && !value) return;
    if (of<T>().empty()) {
      earlier_indexes_[table_number<T>] = state.table<T>().index;
      state.set_table_index<T>(index_);
    }
    std::get<Changes<T>>(changes_).push_back({std::move(key), std::move(before), std::move(value)});
  }

  // Makes `state` hold the objects of `other`, and no others.
  void replace_all(State& state, const State& other);

  // Later change sets must have been undone first.
  void undo(State& state) const;

 private:
  uint64_t index_;
  PerType<Changes> changes_;
  std::array<uint64_t, table_names.size()> earlier_indexes_{};
};

}  // namespace berth::store
