#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "store/ordered_rows.hpp"

namespace berth::store {

// Immutable objects in key order, of which one is found in a few steps however many there are.
template <class T>
class Table {
 public:
  using Rows = OrderedRows<T>;

  // Null if absent.
  Ref<T> find(std::string_view key) const {
    const auto place = places_.find(key);
    return place == places_.end() ? nullptr : place->row->second;
  }

  std::vector<Ref<T>> with_prefix(std::string_view prefix) const {
    std::vector<Ref<T>> found;
    for (auto row = rows_.lower_bound(prefix); row != rows_.end() && row->first.starts_with(prefix); ++row) {
      found.push_back(row->second);
    }
    return found;
  }

  const Rows& rows() const { return rows_; }
  size_t size() const { return rows_.size(); }

  // Puts `value` under `key`, or removes the key if `value` is null. Returns what was there.
  Ref<T> exchange(const std::string& key, Ref<T> value) {
    const auto place = places_.find(std::string_view(key));
    if (place == places_.end()) {
      if (value) places_.insert({KeyHash()(key), &rows_.add(key, std::move(value))});
      return nullptr;
    }
    place->row->second.swap(value);
    if (!place->row->second) {
      places_.erase(place);
      rows_.remove(key);
    }
    return value;
  }

  // Of the last change set that touched this table.
  uint64_t index = 0;

 private:
  // It keeps the hash, or growing would stop the server to fetch every key.
  struct Place {
    size_t hash;
    Rows::Row* row;

    bool operator==(const Place& other) const { return row == other.row; }
    bool operator==(std::string_view key) const { return row->first == key; }
  };

  struct PlaceHash : KeyHash {
    using KeyHash::operator();
    size_t operator()(const Place& place) const { return place.hash; }
  };

  Rows rows_;
  boost::unordered_flat_set<Place, PlaceHash, std::equal_to<>> places_;
};

}  // namespace berth::store
