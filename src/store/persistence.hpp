#pragma once

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "runtime/crypto.hpp"
#include "runtime/storage.hpp"
#include "store/change_set.hpp"

// The state's form in Storage: a table for each stored type, holding its JSON, and one of indexes.
// Records that hold secrets are sealed.
namespace berth::store {

// Raise it, and migrate, when an earlier release could misread what this one writes.
inline constexpr int format_version = 2;
// Of a lone server's database, which goes up with that, and for changes to the file alone.
inline constexpr int file_format_version = format_version + 1;

// Those that grow the most, under random keys.
std::set<std::string, std::less<>> large_tables();

// Fills an empty state, and returns the index of the last change set.
Result<uint64_t> load_state(Storage& storage, const Crypto& crypto, State& state);

// What makes these change sets durable. Only the last value of each key is written.
// `state` is as the last of them left it.
std::vector<StorageWrite> writes_for(const std::deque<ChangeSet>& change_sets, const State& state,
                                     const Ref<Crypto>& crypto);

}  // namespace berth::store
