#include "store/change_set.hpp"

namespace berth::store {

bool ChangeSet::empty() const {
  return std::apply([](const auto&... changes) { return (changes.empty() && ...); }, changes_);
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
