#include "crypto/openssl_crypto.hpp"

#include <mutex>

#include "crypto/aes_gcm.hpp"
#include "crypto/key_file.hpp"
#include "crypto/rsa.hpp"

namespace berth::crypto {
namespace {

class OpenSslCrypto final : public Crypto {
 public:
  explicit OpenSslCrypto(std::string key_file) : key_file_(std::move(key_file)) {}

  std::string new_key() const override { return random_bytes(key_bytes); }

  Result<std::string> seal(std::string_view key, std::string_view binding,
                           std::string_view plain) const override {
    return encrypt(key, binding, plain);
  }

  Result<std::string> open(std::string_view key, std::string_view binding,
                           std::string_view sealed) const override {
    return decrypt(key, binding, sealed);
  }

  Result<std::string> wrap(std::string_view binding, std::string_view plain) const override {
    const std::lock_guard guard(wrapping_mutex_);
    // The file is looked at each time, so that nothing is wrapped with a key that it no longer holds.
    const Result<std::string> kept =
        ensure_key_file(key_file_, wrapping_key_.empty() ? new_key() : wrapping_key_);
    if (!kept) return kept.error();
    if (!wrapping_key_.empty() && *kept != wrapping_key_) {
      return failure("{} has been replaced with another key; put the old file back", key_file_);
    }
    wrapping_key_ = *kept;
    return encrypt(wrapping_key_, binding, plain);
  }

  Result<std::string> unwrap(std::string_view binding, std::string_view wrapped) const override {
    const std::lock_guard guard(wrapping_mutex_);
    if (wrapping_key_.empty()) {
      const Result<std::string> kept = read_key_file(key_file_);
      if (!kept)
        return failure("{}; restore that file, without which no secret can be read", kept.error().message);
      wrapping_key_ = *kept;
    }
    Result<std::string> plain = decrypt(wrapping_key_, binding, wrapped);
    if (!plain)
      return failure("{} does not open it; restore the file that belongs to this database", key_file_);
    return plain;
  }

  Result<KeyPair> new_key_pair() const override { return generate_rsa_key(); }

  Result<std::string> sign(const std::string& private_key, std::string_view text) const override {
    const RsaKey key = parsed(private_key);
    if (!key) return failure("the signing key cannot be read");
    return rsa_sign(key, text);
  }

  bool verify(const std::string& private_key, std::string_view text,
              std::string_view signature) const override {
    const RsaKey key = parsed(private_key);
    return key && rsa_verify(key, text, signature);
  }

 private:
  // Parsing costs more than signing, and nearly every call is for the active key.
  RsaKey parsed(const std::string& private_key) const {
    const std::lock_guard guard(signing_mutex_);
    if (private_key != last_private_key_) {
      last_parsed_ = parse_rsa_key(private_key);
      last_private_key_ = private_key;
    }
    return last_parsed_;
  }

  std::string key_file_;
  mutable std::mutex wrapping_mutex_;
  mutable std::string wrapping_key_;
  mutable std::mutex signing_mutex_;
  mutable std::string last_private_key_;
  mutable RsaKey last_parsed_;
};

}  // namespace

Ref<Crypto> openssl_crypto(std::string key_file) {
  return std::make_shared<const OpenSslCrypto>(std::move(key_file));
}

}  // namespace berth::crypto
