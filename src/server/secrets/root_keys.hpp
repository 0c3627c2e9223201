#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/edit.hpp"

// Operations on the keyring. Whatever they do, every sealed record's key is in the state.
namespace berth::server {

// Null in a cluster that has never needed one.
Ref<RootKey> active_key(const store::State& state);
Ref<RootKey> ensure_active_key(Edit& edit);

struct Rotation {
  bool full = false;       // Also move every record to the new key.
  Timestamp publish_time;  // If set, the new key waits until then.
};

Result<Ref<RootKey>> rotate_key(Edit& edit, const Rotation& rotation);

// With `force`, what the key sealed moves to the active key, and what it signed is no longer believed.
Status remove_key(Edit& edit, const std::string& key_id, bool force);

// Does what is due by now: makes a prepublished key active, prepublishes the next, and drops old, unused
// ones.
void tend_keys(Edit& edit);

// When the next prepublished key is due.
std::optional<Timestamp> next_publication(const store::State& state);

// Moves one record to the active key, if it is still there.
using Resealing = std::function<void(Edit&)>;

// For the records that are under a key that is being emptied, or that hold secrets under none.
std::vector<Resealing> due_resealings(const store::State& state);

// Once there are no more of those.
void finish_rekeying(Edit& edit);

}  // namespace berth::server
