#pragma once

#include <string>

#include "base/values.hpp"
#include "runtime/crypto.hpp"

namespace berth::crypto {

// Touches neither OpenSSL nor the wrapping key's file before it is used.
Ref<Crypto> openssl_crypto(std::string key_file);

}  // namespace berth::crypto
