#include "crypto/rsa.hpp"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include "crypto/bytes.hpp"

namespace berth::crypto {
namespace {

constexpr size_t modulus_bits = 2048;

using Digest = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

std::string number_of(const RsaKey& key, const char* name) {
  BIGNUM* number = nullptr;
  if (EVP_PKEY_get_bn_param(key.get(), name, &number) != 1) return "";
  std::string bytes(BN_num_bytes(number), '\0');
  BN_bn2bin(number, bytes_out(bytes));
  BN_free(number);
  return bytes;
}

std::string der_of(const RsaKey& key) {
  const int length = i2d_PrivateKey(key.get(), nullptr);
  if (length <= 0) return "";
  std::string der(length, '\0');
  unsigned char* end = bytes_out(der);
  return i2d_PrivateKey(key.get(), &end) == length ? der : "";
}

}  // namespace

Result<KeyPair> generate_rsa_key() {
  const RsaKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", modulus_bits), EVP_PKEY_free);
  KeyPair pair;
  if (key) pair = {der_of(key), number_of(key, OSSL_PKEY_PARAM_RSA_N), number_of(key, OSSL_PKEY_PARAM_RSA_E)};
  if (pair.private_key.empty() || pair.modulus.empty() || pair.exponent.empty()) {
    return failure("OpenSSL cannot make an RSA key");
  }
  return pair;
}

RsaKey parse_rsa_key(std::string_view private_key) {
  const unsigned char* start = bytes_in(private_key);
  return {d2i_PrivateKey(EVP_PKEY_RSA, nullptr, &start, length_of(private_key)), EVP_PKEY_free};
}

Result<std::string> rsa_sign(const RsaKey& key, std::string_view text) {
  const Digest digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key.get()), '\0');
  size_t length = signature.size();
  if (!digest || EVP_DigestSignInit(digest.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1 ||
      EVP_DigestSign(digest.get(), bytes_out(signature), &length, bytes_in(text), text.size()) != 1) {
    return failure("OpenSSL cannot sign");
  }
  signature.resize(length);
  return signature;
}

bool rsa_verify(const RsaKey& key, std::string_view text, std::string_view signature) {
  const Digest digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const bool genuine =
      digest && EVP_DigestVerifyInit(digest.get(), nullptr, EVP_sha256(), nullptr, key.get()) == 1 &&
      EVP_DigestVerify(digest.get(), bytes_in(signature), signature.size(), bytes_in(text), text.size()) == 1;
  ERR_clear_error();  // Or this thread's next use of OpenSSL would find the refusal.
  return genuine;
}

}  // namespace berth::crypto
