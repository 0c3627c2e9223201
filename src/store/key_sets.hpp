#pragma once

#include <set>
#include <string>
#include <unordered_map>

namespace berth::store {

// The keys of a table's objects that have some value in common, under that value.
class KeySets {
 public:
  // Valid until the next change to the state.
  const std::set<std::string>& of(const std::string& value) const {
    static const std::set<std::string> none;
    const auto found = sets_.find(value);
    return found == sets_.end() ? none : found->second;
  }

  void add(const std::string& value, const std::string& key) { sets_[value].insert(key); }

  void remove(const std::string& value, const std::string& key) {
    const auto found = sets_.find(value);
    found->second.erase(key);
    if (found->second.empty()) sets_.erase(found);
  }

 private:
  std::unordered_map<std::string, std::set<std::string>> sets_;
};

}  // namespace berth::store
