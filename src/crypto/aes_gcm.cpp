#include "crypto/aes_gcm.hpp"

#include <memory>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "crypto/bytes.hpp"

namespace berth::crypto {
namespace {

constexpr size_t nonce_bytes = 12;
constexpr size_t tag_bytes = 16;

enum Direction { decrypting = 0, encrypting = 1 };

// Turns `text` into its other form in place. `tag` is written when encrypting, and checked otherwise.
bool run_gcm(Direction direction, std::string_view key, std::string_view nonce, std::string_view binding,
             std::string& text, std::string& tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owner(EVP_CIPHER_CTX_new(),
                                                                              EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* cipher = owner.get();
  if (cipher == nullptr || key.size() != key_bytes) return false;
  const auto pass_tag = [&](int command) {
    return EVP_CIPHER_CTX_ctrl(cipher, command, tag_bytes, tag.data()) == 1;
  };
  int written = 0;
  return EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), nullptr, bytes_in(key), bytes_in(nonce), direction) ==
             1 &&
         EVP_CipherUpdate(cipher, nullptr, &written, bytes_in(binding), length_of(binding)) == 1 &&
         EVP_CipherUpdate(cipher, bytes_out(text), &written, bytes_in(text), length_of(text)) == 1 &&
         (direction == encrypting || pass_tag(EVP_CTRL_GCM_SET_TAG)) &&
         EVP_CipherFinal_ex(cipher, bytes_out(text) + text.size(), &written) == 1 &&
         (direction == decrypting || pass_tag(EVP_CTRL_GCM_GET_TAG));
}

}  // namespace

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  const bool filled = RAND_priv_bytes(bytes_out(bytes), length_of(bytes)) == 1;
  BERTH_ASSERT(filled);
  return bytes;
}

Result<std::string> encrypt(std::string_view key, std::string_view binding, std::string_view plain) {
  const std::string nonce = random_bytes(nonce_bytes);
  std::string text(plain);
  std::string tag(tag_bytes, '\0');
  if (!run_gcm(encrypting, key, nonce, binding, text, tag)) return failure("OpenSSL cannot encrypt");
  return nonce + text + tag;
}

Result<std::string> decrypt(std::string_view key, std::string_view binding, std::string_view sealed) {
  if (sealed.size() < nonce_bytes + tag_bytes) return failure("it is cut short");
  std::string text(sealed.substr(nonce_bytes, sealed.size() - nonce_bytes - tag_bytes));
  std::string tag(sealed.substr(sealed.size() - tag_bytes));
  if (!run_gcm(decrypting, key, sealed.substr(0, nonce_bytes), binding, text, tag)) {
    return failure("it is damaged, or was encrypted for another place");
  }
  return text;
}

}  // namespace berth::crypto
