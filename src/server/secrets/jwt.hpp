#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/root_key.hpp"
#include "runtime/crypto.hpp"

// JSON Web Tokens, signed with RS256.
namespace berth::server {

// Slow. `claims` is JSON.
Result<std::string> sign_token(const Crypto& crypto, const RootKey& key, std::string_view claims);

// A token taken apart. Nothing in it is to be believed before its signature has been checked.
struct TokenParts {
  std::string key_id;
  std::string claims;
  std::string signed_text;
  std::string signature;
};

std::optional<TokenParts> split_token(std::string_view token);

// The key's public half, as a JSON Web Key.
void write_public_key(JsonWriter& out, const RootKey& key);

}  // namespace berth::server
