#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "runtime/crypto.hpp"

struct evp_pkey_st;

// RSA with 2048 bits, SHA-256 and the padding of PKCS #1 v1.5. Private keys are in DER.
namespace berth::crypto {

using RsaKey = std::shared_ptr<evp_pkey_st>;

Result<KeyPair> generate_rsa_key();

// Null if it is no key.
RsaKey parse_rsa_key(std::string_view private_key);

Result<std::string> rsa_sign(const RsaKey& key, std::string_view text);
bool rsa_verify(const RsaKey& key, std::string_view text, std::string_view signature);

}  // namespace berth::crypto
