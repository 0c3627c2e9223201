#include "store/persistence.hpp"

#include <algorithm>
#include <unordered_set>

namespace berth::store {
namespace {

constexpr std::string_view index_table = "indexes";

template <class T>
Status link(const State& /*state*/, T& /*object*/) {
  return {};
}

Status link(const State& state, Allocation& alloc) {
  const Ref<JobVersion> version = state.find<JobVersion>(version_key(owner_key(alloc), alloc.job_spec_index));
  if (!version || !alloc.allocated_resources) return failure("its job or its resources are missing");
  link_job(alloc, version->job);
  return {};
}

template <class T>
Status load_table(Storage& storage, State& state) {
  const std::string_view name = table_names[table_number<T>];
  return storage.load(name, [&](std::string_view key, std::string_view json) -> Status {
    Result<T> object = from_json<T>(json);
    const Status usable = object ? link(state, *object) : object.error();
    if (!usable)
      return failure("cannot read {} in the stored {}: {}", quote(key), name, usable.error().message);
    state.exchange<T>(std::string(key), share(std::move(*object)));
    return {};
  });
}

template <class T>
void add_writes(const std::deque<ChangeSet>& change_sets, std::vector<StorageWrite>& writes) {
  const std::string table(table_names[table_number<T>]);
  std::unordered_set<std::string_view> written;
  uint64_t table_index = 0;
  for (auto set = change_sets.rbegin(); set != change_sets.rend(); ++set) {
    const Changes<T>& changes = set->template of<T>();
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      table_index = std::max(table_index, set->index());
      if (!written.insert(change->key).second) continue;
      StorageWrite& write = writes.emplace_back(StorageWrite{table, change->key});
      if (change->after)
        write.value = [object = change->after] { return to_json(*object, JsonStyle::stored); };
    }
  }
  if (table_index == 0) return;
  writes.push_back({std::string(index_table), table, [table_index] { return std::to_string(table_index); }});
}

}  // namespace

Result<uint64_t> load_state(Storage& storage, State& state) {
  std::map<std::string, uint64_t, std::less<>> indexes;
  Status loaded = storage.load(index_table, [&](std::string_view table, std::string_view text) -> Status {
    const auto index = parse_integer(text);
    if (!index) return failure("the stored index of {} is not a number", quote(table));
    indexes.emplace(table, *index);
    return {};
  });
  uint64_t last = 0;
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    if (loaded) loaded = load_table<T>(storage, state);
    const uint64_t index = indexes[std::string(table_names[table_number<T>])];
    state.set_table_index<T>(index);
    last = std::max(last, index);
  });
  if (!loaded) return loaded.error();
  return last;
}

std::vector<StorageWrite> writes_for(const std::deque<ChangeSet>& change_sets) {
  std::vector<StorageWrite> writes;
  for_each_stored_type([&]<class T>(std::type_identity<T>) { add_writes<T>(change_sets, writes); });
  return writes;
}

}  // namespace berth::store
