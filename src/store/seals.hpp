#pragma once

#include <string>
#include <string_view>

#include "runtime/crypto.hpp"
#include "store/state.hpp"

// An object that holds secrets is plain in memory. Its stored record is encrypted whole, under the root key
// that its `sealed_with` names. Root keys are in turn stored under the wrapping key.
namespace berth::store {

template <class T>
concept Sealable = requires(T object) { object.sealed_with; };

bool holds_secrets(const AclToken& token);
bool holds_secrets(const Variable& variable);
bool holds_secrets(const CsiVolume& volume);
bool holds_secrets(const CsiAttachment& attachment);

// Where a record is stored. It opens nowhere else.
struct Place {
  std::string_view table;
  std::string_view key;
};

// With no `key`, under the wrapping key. It throws, as a StorageWrite's value may, to fail the commit.
std::string seal(const Crypto& crypto, const RootKey* key, Place place, std::string_view json);

bool is_sealed(std::string_view record);
Result<std::string> unseal(const Crypto& crypto, const State& state, Place place, std::string_view record);

}  // namespace berth::store
