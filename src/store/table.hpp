#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/values.hpp"

namespace berth::store {

// Immutable objects in key order.
template <class T>
class Table {
 public:
  using Rows = std::map<std::string, Ref<T>, std::less<>>;

  // Null if absent.
  Ref<T> find(std::string_view key) const {
    const auto row = rows_.find(key);
    return row == rows_.end() ? nullptr : row->second;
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
    const auto row = rows_.try_emplace(key).first;
    row->second.swap(value);
    if (!row->second) rows_.erase(row);
    return value;
  }

  // Of the last change set that touched this table.
  uint64_t index = 0;

 private:
  Rows rows_;
};

// The objects of a table that belong to each owner, in the order of their IDs.
template <class T>
class Grouping {
  struct ById {
    bool operator()(const Ref<T>& left, const Ref<T>& right) const { return left->id < right->id; }
  };

 public:
  using Members = std::set<Ref<T>, ById>;

  // Valid until the next change to the state.
  const Members& of(std::string_view owner) const {
    static const Members none;
    const auto group = groups_.find(owner);
    return group == groups_.end() ? none : group->second;
  }

  std::vector<Ref<T>> list(std::string_view owner) const {
    const Members& members = of(owner);
    return {members.begin(), members.end()};
  }

  void add(const std::string& owner, const Ref<T>& member) { groups_[owner].insert(member); }

  void remove(const std::string& owner, const Ref<T>& member) {
    const auto group = groups_.find(owner);
    group->second.erase(member);
    if (group->second.empty()) groups_.erase(group);
  }

 private:
  std::map<std::string, Members, std::less<>> groups_;
};

}  // namespace berth::store
