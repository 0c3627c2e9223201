#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

// AES-256-GCM. A sealed text is a random nonce, the ciphertext and the tag.
namespace berth::crypto {

inline constexpr size_t key_bytes = 32;

std::string random_bytes(size_t count);

Result<std::string> encrypt(std::string_view key, std::string_view binding, std::string_view plain);
Result<std::string> decrypt(std::string_view key, std::string_view binding, std::string_view sealed);

}  // namespace berth::crypto
