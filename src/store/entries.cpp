#include "store/entries.hpp"

#include <optional>
#include <ranges>
#include <unordered_set>

#include "store/records.hpp"

namespace berth::store {
namespace {

// Under the empty key, it is the index of the change set that follows.
StorageWrite index_write(std::string_view key, uint64_t index) {
  return {std::string(index_table), std::string(key), [index] { return std::to_string(index); }};
}

Result<uint64_t> index_in(const StoredWrite& write) {
  const std::optional<int64_t> index = parse_integer(write.value.value_or(""));
  if (!index) return failure("a stored index is not a number");
  return static_cast<uint64_t>(*index);
}

// Runs `visit` for the type that is stored in `table`.
template <class Visit>
Status with_type_of(std::string_view table, const Visit& visit) {
  const auto* const name = std::ranges::find(table_names, table);
  if (name == table_names.end()) return failure("the table {} is unknown; upgrade this server", quote(table));
  return boost::mp11::mp_with_index<table_names.size()>(
      name - table_names.begin(), [&](auto number) -> Status {
        return visit(std::type_identity<boost::mp11::mp_at<StoredTypes, decltype(number)>>());
      });
}

// Null for a deletion.
template <class T>
Result<Ref<T>> object_in(const StoredWrite& write, const Crypto& crypto, const State& state) {
  if (!write.value) return Ref<T>();
  return decode_record<T>(crypto, state, write.key, *write.value);
}

// A later change set of the group may have removed a key that an earlier one still uses.
KeyFinder keys_of_group(const std::deque<ChangeSet>& change_sets, const State& state) {
  return [&](const std::string& id) {
    if (Ref<RootKey> key = state.find<RootKey>(id)) return key;
    for (const ChangeSet& changes : change_sets) {
      const auto change = std::ranges::find(changes.of<RootKey>(), id, &Change<RootKey>::key);
      if (change != changes.of<RootKey>().end()) return change->before ? change->before : change->after;
    }
    return Ref<RootKey>();
  };
}

template <class T>
void add_last_values(const Changes<T>& changes, const KeyFinder& keys, const Ref<Crypto>& crypto,
                     std::vector<StorageWrite>& writes) {
  const auto first = std::ssize(writes);
  std::unordered_set<std::string_view> written;
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    if (!written.insert(change->key).second) continue;
    writes.push_back({std::string(table_names[table_number<T>]), change->key});
    if (change->after) writes.back().value = record_encoder(crypto, keys, change->after);
  }
  std::reverse(writes.begin() + first, writes.end());
}

}  // namespace

std::vector<StorageWrite> entry_for(const std::deque<ChangeSet>& change_sets, const State& state,
                                    const Ref<Crypto>& crypto) {
  const KeyFinder keys = keys_of_group(change_sets, state);
  std::vector<StorageWrite> writes;
  for (const ChangeSet& changes : change_sets) {
    writes.push_back(index_write("", changes.index()));
    for_each_stored_type(
        [&]<class T>(std::type_identity<T>) { add_last_values(changes.of<T>(), keys, crypto, writes); });
  }
  return writes;
}

Status apply_entry(const WriteSource& entry, const Crypto& crypto, State& state,
                   const std::function<void(const ChangeSet&)>& applied) {
  std::optional<ChangeSet> changes;
  Status read = entry([&](const StoredWrite& write) -> Status {
    if (write.table == index_table) {
      const Result<uint64_t> index = index_in(write);
      if (!index) return index.error();
      if (changes) applied(*changes);
      changes.emplace(*index);
      return {};
    }
    if (!changes) return failure("an entry of the log begins with no index");
    return with_type_of(write.table, [&]<class T>(std::type_identity<T>) -> Status {
      const Result<Ref<T>> object = object_in<T>(write, crypto, state);
      if (!object) return object.error();
      changes->apply<T>(state, std::string(write.key), *object);
      return {};
    });
  });
  if (changes) read ? applied(*changes) : changes->undo(state);
  return read;
}

std::vector<StorageWrite> base_for(const State& state, uint64_t index, const Ref<Crypto>& crypto) {
  const KeyFinder keys = keys_in(state);
  std::vector<StorageWrite> writes{index_write("", index)};
  for_each_stored_type([&]<class T>(std::type_identity<T>) {
    const std::string_view table = table_names[table_number<T>];
    // A release from before a table can read the base for as long as that was never written.
    if (const uint64_t changed_at = state.table<T>().index; changed_at > 0)
      writes.push_back(index_write(table, changed_at));
    for (const auto& [key, object] : state.table<T>().rows()) {
      writes.push_back({std::string(table), key, record_encoder(crypto, keys, object)});
    }
  });
  return writes;
}

Result<uint64_t> read_base(const WriteSource& base, const Crypto& crypto, State& state) {
  uint64_t last = 0;
  const Status read = base([&](const StoredWrite& write) -> Status {
    if (write.table != index_table) {
      return with_type_of(write.table, [&]<class T>(std::type_identity<T>) -> Status {
        const Result<Ref<T>> object = object_in<T>(write, crypto, state);
        if (!object) return object.error();
        state.exchange<T>(std::string(write.key), *object);
        return {};
      });
    }
    const Result<uint64_t> index = index_in(write);
    if (!index) return index.error();
    last = std::max(last, *index);
    if (write.key.empty()) return {};
    return with_type_of(write.key, [&]<class T>(std::type_identity<T>) {
      state.set_table_index<T>(*index);
      return Status();
    });
  });
  if (!read) return read.error();
  return last;
}

}  // namespace berth::store
