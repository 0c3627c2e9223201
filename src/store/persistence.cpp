#include "store/persistence.hpp"

#include <algorithm>
#include <unordered_set>

#include "store/seals.hpp"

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
Result<T> decode_record(const Crypto& crypto, const State& state, std::string_view key,
                        std::string_view record) {
  if (!is_sealed(record)) return from_json<T>(record);
  const Result<std::string> json = unseal(crypto, state, {table_names[table_number<T>], key}, record);
  if (!json) return json.error();
  Result<T> object = from_json<T>(*json);
  if (!object) return failure("its content is not understood");  // The reason would quote it.
  return object;
}

template <class T>
std::function<std::string()> record_encoder(const Ref<Crypto>& crypto, const State& state,
                                            const Ref<T>& object) {
  auto plain = [object] { return to_json(*object, JsonStyle::stored); };
  const auto sealed = [&](Ref<RootKey> key) {
    return [=, crypto = crypto] {
      return seal(*crypto, key.get(), {table_names[table_number<T>], key_of(*object)}, plain());
    };
  };
  if constexpr (std::is_same_v<T, RootKey>) {
    return sealed(nullptr);
  } else if constexpr (Sealable<T>) {
    if (object->sealed_with.empty()) return plain;
    const Ref<RootKey> key = state.find<RootKey>(object->sealed_with);
    BERTH_ASSERT(key != nullptr);
    return sealed(key);
  } else {
    return plain;
  }
}

template <class T>
Status load_table(Storage& storage, const Crypto& crypto, State& state) {
  const std::string_view name = table_names[table_number<T>];
  return storage.load(name, [&](std::string_view key, std::string_view record) -> Status {
    Result<T> object = decode_record<T>(crypto, state, key, record);
    const Status usable = object ? link(state, *object) : object.error();
    if (!usable)
      return failure("cannot read {} in the stored {}: {}", quote(key), name, usable.error().message);
    state.exchange<T>(std::string(key), share(std::move(*object)));
    return {};
  });
}

template <class T>
void add_writes(const std::deque<ChangeSet>& change_sets, const State& state, const Ref<Crypto>& crypto,
                std::vector<StorageWrite>& writes) {
  const std::string table(table_names[table_number<T>]);
  std::unordered_set<std::string_view> written;
  uint64_t table_index = 0;
  for (auto set = change_sets.rbegin(); set != change_sets.rend(); ++set) {
    const Changes<T>& changes = set->template of<T>();
    for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
      table_index = std::max(table_index, set->index());
      if (!written.insert(change->key).second) continue;
      StorageWrite& write = writes.emplace_back(StorageWrite{table, change->key});
      if (change->after) write.value = record_encoder(crypto, state, change->after);
    }
  }
  if (table_index == 0) return;
  writes.push_back({std::string(index_table), table, [table_index] { return std::to_string(table_index); }});
}

}  // namespace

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
  std::vector<StorageWrite> writes;
  for_each_stored_type(
      [&]<class T>(std::type_identity<T>) { add_writes<T>(change_sets, state, crypto, writes); });
  return writes;
}

}  // namespace berth::store
