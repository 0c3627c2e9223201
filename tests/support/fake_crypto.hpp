#pragma once

#include <string>

#include "runtime/crypto.hpp"

namespace berth::testing {

// Repeatable and quick. It hides a text from a search and notices a wrong key, but protects nothing.
class FakeCrypto final : public Crypto {
 public:
  std::string new_key() const override;
  Result<std::string> seal(std::string_view key, std::string_view binding,
                           std::string_view plain) const override;
  Result<std::string> open(std::string_view key, std::string_view binding,
                           std::string_view sealed) const override;
  Result<std::string> wrap(std::string_view binding, std::string_view plain) const override;
  Result<std::string> unwrap(std::string_view binding, std::string_view wrapped) const override;
  Result<KeyPair> new_key_pair() const override;
  Result<std::string> sign(const std::string& private_key, std::string_view text) const override;
  bool verify(const std::string& private_key, std::string_view text,
              std::string_view signature) const override;

  std::string wrapping_key = "wrapping";
  mutable int keys_made = 0;
  mutable int pairs_made = 0;
};

}  // namespace berth::testing
