#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "runtime/storage.hpp"
#include "store/change_set.hpp"

// The state's form in Storage: a table for each stored type, holding its JSON, and one of indexes.
namespace berth::store {

// Raise it, and migrate, when an earlier release could misread what this one writes.
inline constexpr int format_version = 1;

// Fills an empty state, and returns the index of the last change set.
Result<uint64_t> load_state(Storage& storage, State& state);

// What makes these change sets durable. Only the last value of each key is written.
std::vector<StorageWrite> writes_for(const std::deque<ChangeSet>& change_sets);

}  // namespace berth::store
