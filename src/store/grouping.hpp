#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <absl/container/btree_set.h>
#include <boost/unordered/unordered_map.hpp>

#include "base/values.hpp"
#include "store/key_order.hpp"

namespace berth::store {

// The objects of a table that belong to each owner, in the order of their IDs.
template <class T>
class Grouping {
  struct Member : Ref<T> {
    Member(const Ref<T>& object) : Ref<T>(object), lead(lead_of(object->id)) {}
    uint64_t lead;
  };

  struct ById {
    bool operator()(const Member& left, const Member& right) const {
      if (left.lead != right.lead) return left.lead < right.lead;
      return left.get() != right.get() && left->id < right->id;
    }
  };

 public:
  using Members = absl::btree_set<Member, ById>;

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

  // Follows a change to one object. `owner_of` gives an object's owner.
  template <class OwnerOf>
  void update(const Ref<T>& before, const Ref<T>& after, OwnerOf owner_of) {
    if (before) {
      const std::string& former_owner = owner_of(*before);
      if (after && owner_of(*after) == former_owner) {
        // The ID is the same, and so is its place in the order.
        const_cast<Member&>(*groups_.at(former_owner).find(before)) = after;
        return;
      }
      remove(former_owner, before);
    }
    if (after) add(owner_of(*after), after);
  }

 private:
  boost::unordered_map<std::string, Members, KeyHash, std::equal_to<>> groups_;
};

}  // namespace berth::store
