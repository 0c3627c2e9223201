#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "runtime/lifetime.hpp"
#include "store/change_set.hpp"

namespace berth::store {

// A part of the state that a blocking query waits on.
struct Topic {
  size_t table;
  // An object's key, the key of the job that it belongs to, or an allocation's node. Empty for all.
  std::string scope;
};

template <class T>
Topic topic(std::string scope = "") {
  return {table_number<T>, std::move(scope)};
}

// The variables whose paths start with `prefix`. The namespace may be all_namespaces.
Topic variables_below(std::string_view namespace_, std::string_view prefix);

// A change costs only as much as the watches that it concerns.
class Watches {
 public:
  // `callback` runs once, at the next change to any of the topics.
  Subscription add(std::vector<Topic> topics, std::function<void()> callback);

  void notify(const ChangeSet& changes);

 private:
  struct Watch {
    std::vector<Topic> topics;
    std::function<void()> callback;
  };
  using Scopes = std::map<std::string, std::set<uint64_t>, std::less<>>;

  std::function<void()> remove(uint64_t id);

  uint64_t last_id_ = 0;
  std::map<uint64_t, Watch> watches_;
  std::array<Scopes, table_names.size()> by_table_;
  Lifetime lifetime_;
};

}  // namespace berth::store
