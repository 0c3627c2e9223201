#include <array>
#include <charconv>
#include <memory>

#include <crypt.h>
#include <fmt/core.h>
#include <openssl/bn.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "hcl/function.hpp"

namespace berth::hcl {
namespace {

constexpr size_t uuid_bytes = 16;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// OpenSSL's errors are per thread, and left behind they would be blamed on a TLS connection.
[[noreturn]] void fail_in_openssl(std::string problem, std::optional<size_t> argument = {}) {
  ERR_clear_error();
  throw CallError{std::move(problem), argument};
}

std::string to_hex(std::string_view bytes) {
  std::string text;
  for (const char byte : bytes) {
    text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  return text;
}

std::string digest(const EVP_MD* algorithm, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> bytes{};
  unsigned length = 0;
  if (EVP_Digest(text.data(), text.size(), bytes.data(), &length, algorithm, nullptr) != 1) {
    fail_in_openssl("this system does not offer the algorithm");
  }
  return {bytes.begin(), bytes.begin() + length};
}

template <const EVP_MD* (*Algorithm)()>
Value hash(Call& call) {
  constexpr uint64_t work_to_set_up = 16;
  call.spend(work_to_set_up);
  return Value::string(to_hex(digest(Algorithm(), call.text(0))));
}

Value format_uuid(std::string bytes, int version) {
  bytes.resize(uuid_bytes);
  bytes[6] = static_cast<char>((bytes[6] & 0x0f) | (version << 4));
  bytes[8] = static_cast<char>((bytes[8] & 0x3f) | 0x80);
  std::string text = to_hex(bytes);
  for (const size_t at : {8U, 13U, 18U, 23U}) {
    text.insert(at, "-");
  }
  return Value::string(std::move(text));
}

std::string namespace_bytes(const std::string& written) {
  constexpr std::array<std::string_view, 5> well_known{"dns", "url", "oid", "", "x500"};
  std::string digits = to_lower(written);
  for (size_t index = 0; index < well_known.size(); ++index) {
    if (!written.empty() && written == well_known[index])
      digits = fmt::format("6ba7b81{}9dad11d180b400c04fd430c8", index);
  }
  if (digits.starts_with("urn:uuid:")) digits.erase(0, digits.rfind(':') + 1);
  if (digits.starts_with('{') && digits.ends_with('}')) digits = digits.substr(1, digits.size() - 2);
  std::erase(digits, '-');
  if (digits.size() != 2 * uuid_bytes || digits.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw CallError{fmt::format("expected dns, url, oid, x500 or a UUID, got {}", quote(written)), 0};
  }
  std::string bytes;
  for (size_t at = 0; at < digits.size(); at += 2) {
    unsigned char byte = 0;
    std::from_chars(&digits[at], &digits[at] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

Value uuid_v4(Call& call) {
  return format_uuid(Call::take(call.environment().random_bytes(uuid_bytes)), 4);
}

Value uuid_v5(Call& call) {
  return format_uuid(digest(EVP_sha1(), namespace_bytes(call.text(0)) + call.text(1)), 5);
}

Value bcrypt(Call& call) {
  constexpr int64_t lowest_cost = 4;
  constexpr int64_t default_cost = 10;
  constexpr size_t longest_password = 72;
  constexpr uint64_t work_per_round = 100;
  const std::string password = call.text(0);
  if (password.size() > longest_password || password.find('\0') != std::string::npos) {
    throw CallError{
        fmt::format("the password can have at most {} bytes, none of them zero", longest_password), 0};
  }
  int64_t cost = call.size() > 1 ? call.integer(1) : default_cost;
  if (cost < lowest_cost) cost = default_cost;
  if (cost > max_bcrypt_cost)
    throw CallError{fmt::format("the cost is above the limit of {}", max_bcrypt_cost), 1};
  call.spend(work_per_round << cost);

  const std::string salt = Call::take(call.environment().random_bytes(16));
  std::array<char, CRYPT_GENSALT_OUTPUT_SIZE> buffer{};
  const char* setting =
      crypt_gensalt_rn("$2a$", static_cast<unsigned long>(cost), salt.data(), static_cast<int>(salt.size()),
                       buffer.data(), static_cast<int>(buffer.size()));
  const auto state = std::make_unique<crypt_data>();
  const char* hashed =
      setting == nullptr ? nullptr : crypt_rn(password.c_str(), setting, state.get(), sizeof(crypt_data));
  if (hashed == nullptr) throw CallError{"this system does not offer bcrypt"};
  return Value::string(hashed);
}

// Every part is checked, since the time that decryption takes depends on more than the modulus.
void check_key_size(const EVP_PKEY* key) {
  constexpr int most_bits = 8192;
  std::vector<std::string> parts{"n", "e", "d"};
  for (int prime = 1; prime <= 5; ++prime) {
    parts.push_back(fmt::format("rsa-factor{}", prime));
    parts.push_back(fmt::format("rsa-exponent{}", prime));
  }
  for (const std::string& name : parts) {
    BIGNUM* part = nullptr;
    if (EVP_PKEY_get_bn_param(key, name.c_str(), &part) != 1) continue;
    const Owned<BIGNUM> owner(part, BN_clear_free);
    if (BN_num_bits(part) > most_bits)
      fail_in_openssl(fmt::format("the key is above the limit of {} bits", most_bits), 1);
  }
}

Owned<EVP_PKEY> read_rsa_key(const std::string& pem) {
  // Without this, OpenSSL would ask on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const Owned<BIO> input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free_all);
  Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(input.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key || EVP_PKEY_get_base_id(key.get()) != EVP_PKEY_RSA) {
    fail_in_openssl("expected an RSA private key in PEM form, with no passphrase", 1);
  }
  check_key_size(key.get());
  return key;
}

Value rsa_decrypt(Call& call) {
  constexpr uint64_t work_per_key = 100'000;
  const std::optional<std::string> secret = base64_decode(call.text(0));
  if (!secret) throw CallError{"the text is not valid base64", 0};
  const std::string pem = call.text(1);
  call.spend(work_per_key + pem.size());
  const Owned<EVP_PKEY> key = read_rsa_key(pem);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  std::vector<unsigned char> plain(static_cast<size_t>(EVP_PKEY_get_size(key.get())));
  size_t length = plain.size();
  if (!context || EVP_PKEY_decrypt_init(context.get()) != 1 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_PADDING) != 1 ||
      EVP_PKEY_decrypt(context.get(), plain.data(), &length,
                       reinterpret_cast<const unsigned char*>(secret->data()), secret->size()) != 1) {
    fail_in_openssl("the text was not encrypted for this key");
  }
  ERR_clear_error();
  plain.resize(length);
  return Value::string({plain.begin(), plain.end()});
}

constexpr std::array crypto_table{
    Function{"bcrypt", 1, 2, bcrypt},           Function{"md5", 1, 1, hash<EVP_md5>},
    Function{"rsadecrypt", 2, 2, rsa_decrypt},  Function{"sha1", 1, 1, hash<EVP_sha1>},
    Function{"sha256", 1, 1, hash<EVP_sha256>}, Function{"sha512", 1, 1, hash<EVP_sha512>},
    Function{"uuidv4", 0, 0, uuid_v4},          Function{"uuidv5", 2, 2, uuid_v5},
};

}  // namespace

std::span<const Function> crypto_functions() {
  return crypto_table;
}

}  // namespace berth::hcl
