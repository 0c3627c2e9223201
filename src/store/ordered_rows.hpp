#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <absl/container/btree_set.h>

#include "base/values.hpp"
#include "store/key_order.hpp"

namespace berth::store {

// Pairs of a key and an object, in the order of their keys.
template <class T>
class OrderedRows {
 public:
  using Row = std::pair<const std::string, Ref<T>>;

 private:
  struct Entry {
    uint64_t lead;
    std::unique_ptr<Row> row;
  };

  struct ByKey {
    using is_transparent = void;

    template <class Left, class Right>
    bool operator()(const Left& left, const Right& right) const {
      return lead(left) != lead(right) ? lead(left) < lead(right) : key(left) < key(right);
    }

    static uint64_t lead(const Entry& entry) { return entry.lead; }
    static uint64_t lead(std::string_view text) { return lead_of(text); }
    static std::string_view key(const Entry& entry) { return entry.row->first; }
    static std::string_view key(std::string_view text) { return text; }
  };

  using Entries = absl::btree_set<Entry, ByKey>;

 public:
  // Valid until a row is added or removed.
  class Iterator {
   public:
    using value_type = Row;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(Entries::const_iterator at) : at_(at) {}

    const Row& operator*() const { return *at_->row; }
    const Row* operator->() const { return at_->row.get(); }
    Iterator& operator++() {
      ++at_;
      return *this;
    }
    Iterator operator++(int) { return Iterator(at_++); }
    bool operator==(const Iterator&) const = default;

   private:
    Entries::const_iterator at_;
  };

  Iterator begin() const { return Iterator(entries_.begin()); }
  Iterator end() const { return Iterator(entries_.end()); }
  Iterator lower_bound(std::string_view key) const { return Iterator(entries_.lower_bound(key)); }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }

  // The key must be new. The row stays where it is until it is removed.
  Row& add(const std::string& key, Ref<T> value) {
    return *entries_.insert(Entry{lead_of(key), std::make_unique<Row>(key, std::move(value))}).first->row;
  }
  void remove(std::string_view key) { entries_.erase(entries_.find(key)); }

 private:
  Entries entries_;
};

}  // namespace berth::store
