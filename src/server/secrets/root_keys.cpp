#include "server/secrets/root_keys.hpp"

#include <algorithm>
#include <set>

namespace berth::server {
namespace {

using KeyIds = std::set<std::string, std::less<>>;

std::vector<Ref<RootKey>> keys_in(const store::State& state, KeyState wanted) {
  std::vector<Ref<RootKey>> keys = state.table<RootKey>().with_prefix("");
  std::erase_if(keys, [&](const Ref<RootKey>& key) { return key->state != wanted; });
  return keys;
}

Ref<RootKey> add_key(Edit& edit, KeyState state, Timestamp publish_time = {}) {
  return edit.put(RootKey{.key_id = edit.new_id(),
                          .algorithm = std::string(root_key_algorithm),
                          .state = state,
                          .create_time = edit.now(),
                          .publish_time = publish_time,
                          .secret = {edit.crypto().new_key()}});
}

void move_keys(Edit& edit, KeyState from, KeyState to) {
  for (const Ref<RootKey>& stored : keys_in(edit.state(), from)) {
    RootKey key = *stored;
    key.state = to;
    if (from == KeyState::active) key.retire_index = edit.index();
    edit.put(std::move(key));
  }
}

// The ID "" stands for the records that format 1 left in the clear.
std::vector<Resealing> resealings_of(const store::State& state, const KeyIds& key_ids) {
  std::vector<Resealing> found;
  store::for_each_stored_type([&]<class T>(std::type_identity<T>) {
    if constexpr (store::Sealable<T>) {
      for (const auto& row : state.table<T>().rows()) {
        if (!key_ids.contains(row.second->sealed_with) || !store::holds_secrets(*row.second)) continue;
        found.emplace_back([key = row.first](Edit& edit) {
          if (const Ref<T> object = edit.state().find<T>(key)) edit.reseal(*object);
        });
      }
    }
  });
  return found;
}

// Signing stores nothing, so any allocation that was there while the key was active may hold its tokens.
Ref<Allocation> possible_bearer(const store::State& state, const RootKey& key) {
  if (!can_sign(key)) return nullptr;
  for (const auto& [id, alloc] : state.table<Allocation>().rows()) {
    if (!has_ended(*alloc) && alloc->create_index < key.retire_index) return alloc;
  }
  return nullptr;
}

Status check_unused(const store::State& state, const RootKey& key) {
  if (const auto sealed = resealings_of(state, {key.key_id}); !sealed.empty()) {
    return make_error(
        ErrorKind::conflict,
        "root key in use: it encrypts {}; `berth operator root keyring rotate -full -now` moves "
        "them to a new key",
        count_of(std::ssize(sealed), "record"));
  }
  if (const Ref<Allocation> alloc = possible_bearer(state, key)) {
    return make_error(
        ErrorKind::conflict,
        "root key in use: it may have signed an identity of allocation {}, which has not ended; "
        "-force removes it, and makes such identities invalid",
        short_id(alloc->id));
  }
  return {};
}

Ref<RootKey> next_in_line(const store::State& state) {
  const std::vector<Ref<RootKey>> waiting = keys_in(state, KeyState::prepublished);
  return waiting.empty() ? nullptr : std::ranges::min(waiting, {}, &RootKey::publish_time);
}

Timestamp active_since(const RootKey& key) {
  return std::max(key.create_time, key.publish_time);
}

void promote_due_keys(Edit& edit) {
  for (Ref<RootKey> next = next_in_line(edit.state()); next && next->publish_time <= edit.now();
       next = next_in_line(edit.state())) {
    move_keys(edit, KeyState::active, KeyState::inactive);
    RootKey key = *next;
    key.state = KeyState::active;
    edit.put(std::move(key));
  }
}

void prepublish_successor(Edit& edit) {
  const KeyringSettings& settings = edit.settings().keyring;
  const Ref<RootKey> active = active_key(edit.state());
  if (!active || next_in_line(edit.state()) || edit.now() - active_since(*active) < settings.rotation / 2)
    return;
  // A server that was down when it was due still gives verifiers time to fetch it.
  add_key(edit, KeyState::prepublished,
          std::max(saturating_add(active_since(*active), settings.rotation),
                   saturating_add(edit.now(), settings.interval)));
}

void collect_keys(Edit& edit) {
  const KeyringSettings& settings = edit.settings().keyring;
  for (const Ref<RootKey>& key : keys_in(edit.state(), KeyState::inactive)) {
    const Timestamp kept_until =
        saturating_add(saturating_add(active_since(*key), settings.rotation), settings.retention);
    if (kept_until <= edit.now() && check_unused(edit.state(), *key)) edit.erase(key);
  }
}

}  // namespace

Ref<RootKey> active_key(const store::State& state) {
  for (const auto& [id, key] : state.table<RootKey>().rows()) {
    if (key->state == KeyState::active) return key;
  }
  return nullptr;
}

Ref<RootKey> ensure_active_key(Edit& edit) {
  const Ref<RootKey> key = active_key(edit.state());
  return key ? key : add_key(edit, KeyState::active);
}

Result<Ref<RootKey>> rotate_key(Edit& edit, const Rotation& rotation) {
  ensure_active_key(edit);
  if (rotation.publish_time != Timestamp{}) {
    if (rotation.full) return invalid("a full rotation takes effect at once, so it cannot be prepublished");
    return add_key(edit, KeyState::prepublished, rotation.publish_time);
  }
  move_keys(edit, KeyState::active, KeyState::inactive);
  if (rotation.full) move_keys(edit, KeyState::inactive, KeyState::rekeying);
  return add_key(edit, KeyState::active);
}

Status remove_key(Edit& edit, const std::string& key_id, bool force) {
  const Ref<RootKey> key = edit.state().find<RootKey>(key_id);
  if (!key) return not_found("root key not found: {}; it takes the whole ID", quote(key_id));
  if (key->state == KeyState::active) {
    return make_error(ErrorKind::conflict, "the active root key cannot be removed; rotate first");
  }
  if (Status unused = check_unused(edit.state(), *key); !unused && !force) return unused;
  for (const Resealing& reseal : resealings_of(edit.state(), {key_id})) {
    reseal(edit);
  }
  edit.erase(key);
  return {};
}

void tend_keys(Edit& edit) {
  promote_due_keys(edit);
  prepublish_successor(edit);
  collect_keys(edit);
}

std::optional<Timestamp> next_publication(const store::State& state) {
  const Ref<RootKey> next = next_in_line(state);
  return next ? std::optional(next->publish_time) : std::nullopt;
}

std::vector<Resealing> due_resealings(const store::State& state) {
  KeyIds key_ids{""};
  for (const Ref<RootKey>& key : keys_in(state, KeyState::rekeying)) {
    key_ids.insert(key->key_id);
  }
  return resealings_of(state, key_ids);
}

void finish_rekeying(Edit& edit) {
  move_keys(edit, KeyState::rekeying, KeyState::inactive);
}

}  // namespace berth::server
