#include "store/change_set.hpp"

namespace berth::store {

size_t ChangeSet::size() const {
  return std::apply([](const auto&... changes) { return (changes.size() + ...); }, changes_);
}

void ChangeSet::replace_all(State& state, const State& other) {
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    for (const Ref<T>& object : state.table<T>().with_prefix("")) {
      if (const std::string key = key_of(*object); !other.find<T>(key)) apply<T>(state, key, nullptr);
    }
    for (const auto& [key, object] : other.table<T>().rows()) {
      apply<T>(state, key, object);
    }
  });
}

void ChangeSet::undo(State& state) const {
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    const Changes<T>& changes = of<T>();
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      state.exchange<T>(change->key, change->before);
    }
    if (!changes.empty()) state.set_table_index<T>(earlier_indexes_[table_number<T>]);
  });
}

}  // namespace berth::store
