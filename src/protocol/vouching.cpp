#include "protocol/vouching.hpp"

#include <array>

#include <openssl/crypto.h>
#include <openssl/hmac.h>

#include "base/assert.hpp"
#include "base/base64.hpp"

namespace berth::protocol {
namespace {

std::string keyed_digest(std::string_view key, const std::string& text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned int size = 0;
  const std::string own_key(key);  // OpenSSL takes a null pointer for "the last key".
  const bool is_made =
      HMAC(EVP_sha256(), own_key.data(), static_cast<int>(own_key.size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(), &size) != nullptr;
  BERTH_ASSERT(is_made);
  return base64_encode({reinterpret_cast<const char*>(digest.data()), size});
}

}  // namespace

std::string ward_key(std::string_view ward_secret, std::string_view voucher_id, uint64_t epoch) {
  return keyed_digest(ward_secret, fmt::format("ward key {} {}", epoch, voucher_id));
}

std::string proof_of_asking(std::string_view key, std::string_view nonce) {
  return keyed_digest(key, fmt::format("asking {}", nonce));
}

std::string proof_of_vouching(std::string_view key, std::string_view nonce) {
  return keyed_digest(key, fmt::format("vouching {}", nonce));
}

bool is_same_proof(std::string_view given, std::string_view expected) {
  return given.size() == expected.size() && CRYPTO_memcmp(given.data(), expected.data(), given.size()) == 0;
}

}  // namespace berth::protocol
