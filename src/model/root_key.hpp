#pragma once

#include <cstdint>
#include <string>

#include "base/json.hpp"

namespace berth {

enum class KeyState : uint8_t {
  inactive,
  active,        // It seals and signs all that is new.
  rekeying,      // Inactive, and what it sealed is moving to the active key.
  prepublished,  // Its public half is known ahead of its turn.
};
BOOST_DESCRIBE_ENUM(KeyState, inactive, active, rekeying, prepublished)

inline constexpr std::string_view root_key_algorithm = "aes256-gcm";

// One key of the keyring: a secret for sealing and, from when one is first needed, a key pair for signing.
struct RootKey {
  std::string key_id;
  std::string algorithm;
  KeyState state = KeyState::inactive;
  Timestamp create_time;
  Timestamp publish_time;  // When a prepublished key becomes active.
  uint64_t create_index = 0;
  uint64_t modify_index = 0;

  Bytes secret;
  Bytes private_key;
  Bytes modulus;
  Bytes exponent;
  uint64_t retire_index = 0;  // It has signed for no allocation that is newer.
};
BOOST_DESCRIBE_STRUCT(RootKey, (),
                      (key_id, algorithm, state, create_time, publish_time, create_index, modify_index,
                       secret, private_key, modulus, exponent, retire_index))
BERTH_FIELD(RootKey, create_time, .unix_nanos = true)
BERTH_FIELD(RootKey, publish_time, .unix_nanos = true)
BERTH_FIELD(RootKey, secret, .internal = true)
BERTH_FIELD(RootKey, private_key, .internal = true)
BERTH_FIELD(RootKey, modulus, .internal = true)
BERTH_FIELD(RootKey, exponent, .internal = true)
BERTH_FIELD(RootKey, retire_index, .internal = true)
BERTH_DECLARE_JSON(RootKey);

inline bool can_sign(const RootKey& key) {
  return !key.private_key.data.empty();
}

struct RotationReply {
  Ref<RootKey> key;
  uint64_t index = 0;
};
BOOST_DESCRIBE_STRUCT(RotationReply, (), (key, index))

}  // namespace berth
