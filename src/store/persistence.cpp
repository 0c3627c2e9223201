#include "store/persistence.hpp"

#include <algorithm>

#include <boost/unordered/unordered_flat_set.hpp>

#include "store/records.hpp"

namespace berth::store {
namespace {

template <class T>
Status load_table(Storage& storage, const Crypto& crypto, State& state) {
  return storage.load(table_names[table_number<T>],
                      [&](std::string_view key, std::string_view record) -> Status {
                        Result<Ref<T>> object = decode_record<T>(crypto, state, key, record);
                        if (!object) return object.error();
                        state.exchange<T>(std::string(key), *std::move(object));
                        return {};
                      });
}

template <class T>
void add_writes(const std::deque<ChangeSet>& change_sets, const State& state, const Ref<Crypto>& crypto,
                std::vector<StorageWrite>& writes) {
  const std::string table(table_names[table_number<T>]);
  const KeyFinder keys = keys_in(state);
  boost::unordered_flat_set<std::string_view, KeyHash> written;
  uint64_t table_index = 0;
  for (auto set = change_sets.rbegin(); set != change_sets.rend(); ++set) {
    const Changes<T>& changes = set->template of<T>();
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      table_index = std::max(table_index, set->index());
      if (!written.insert(change->key).second) continue;
      StorageWrite& write = writes.emplace_back(StorageWrite{table, change->key});
      if (change->after) write.value = record_encoder(crypto, keys, change->after);
    }
  }
  if (table_index == 0) return;
  writes.push_back({std::string(index_table), table, [table_index] { return std::to_string(table_index); }});
}

}  // namespace

std::set<std::string, std::less<>> large_tables() {
  return {std::string(table_names[table_number<Allocation>]),
          std::string(table_names[table_number<Evaluation>])};
}

Result<uint64_t> load_state(Storage& storage, const Crypto& crypto, State& state) {
  std::map<std::string, uint64_t, std::less<>> indexes;
  Status loaded = storage.load(index_table, [&](std::string_view table, std::string_view text) -> Status {
    const auto index = parse_integer(text);
    if (!index) return failure("the stored index of {} is not a number", quote(table));
    indexes.emplace(table, *index);
    return {};
  });
  uint64_t last = 0;
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    if (loaded) loaded = load_table<T>(storage, crypto, state);
    const uint64_t index = indexes[std::string(table_names[table_number<T>])];
    state.set_table_index<T>(index);
    last = std::max(last, index);
  });
  if (!loaded) return loaded.error();
  return last;
}

std::vector<StorageWrite> writes_for(const std::deque<ChangeSet>& change_sets, const State& state,
                                     const Ref<Crypto>& crypto) {
  size_t changes = 0;
  for (const ChangeSet& set : change_sets) {
    changes += set.size();
  }
  std::vector<StorageWrite> writes;
  writes.reserve(changes + table_names.size());
  for_each_stored_type(
      [&]<class T>(std::type_identity<T>) { add_writes<T>(change_sets, state, crypto, writes); });
  return writes;
}

}  // namespace berth::store
