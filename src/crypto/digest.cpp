#include "crypto/digest.hpp"

#include <array>

#include <fmt/core.h>
#include <openssl/sha.h>

namespace berth::crypto {

std::string hex_digest(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  std::string text;
  for (const unsigned char byte : digest) {
    text += fmt::format("{:02x}", byte);
  }
  return text;
}

}  // namespace berth::crypto
