#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "runtime/crypto.hpp"
#include "runtime/shared_log.hpp"
#include "store/change_set.hpp"

// The state's form in a SharedLog. Records are as in Storage, and each change set begins with its index.
namespace berth::store {

// Keeps the change sets apart, so that every server sees the same events. `state` is as the last left it.
std::vector<StorageWrite> entry_for(const std::deque<ChangeSet>& change_sets, const State& state,
                                    const Ref<Crypto>& crypto);

// Makes each of the entry's change sets in `state`, and then hands it over. One that fails is undone.
Status apply_entry(const WriteSource& entry, const Crypto& crypto, State& state,
                   const std::function<void(const ChangeSet&)>& applied);

// All of the state, from which a server can start in place of the entries up to `index`.
std::vector<StorageWrite> base_for(const State& state, uint64_t index, const Ref<Crypto>& crypto);

// Fills an empty state, and returns its index.
Result<uint64_t> read_base(const WriteSource& base, const Crypto& crypto, State& state);

}  // namespace berth::store
