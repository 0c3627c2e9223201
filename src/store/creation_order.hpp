#pragma once

#include <cstdint>
#include <vector>

#include <absl/container/btree_set.h>

#include "store/key_order.hpp"
#include "store/table.hpp"

namespace berth::store {

// An object's place among those of its table: by the index that created it, and then by the start of its ID.
// Two may share one.
struct Birth {
  uint64_t index = 0;
  uint64_t lead = 0;

  auto operator<=>(const Birth&) const = default;
};

// A table from its oldest object to its newest. It holds no objects, so changing one costs nothing here.
class CreationOrder {
 public:
  const absl::btree_multiset<Birth>& births() const { return births_; }

  template <class T>
  void update(const Ref<T>& before, const Ref<T>& after) {
    if (before && after && before->create_index == after->create_index) return;
    if (before) births_.erase(births_.find({before->create_index, lead_of(before->id)}));
    if (after) births_.insert({after->create_index, lead_of(after->id)});
  }

 private:
  absl::btree_multiset<Birth> births_;
};

template <class T>
std::vector<Ref<T>> objects_born(const Table<T>& table, Birth birth) {
  std::vector<Ref<T>> found = table.with_prefix(text_of_lead(birth.lead));
  std::erase_if(
      found, [&](const Ref<T>& object) { return Birth{object->create_index, lead_of(object->id)} != birth; });
  return found;
}

}  // namespace berth::store
