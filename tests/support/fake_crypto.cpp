#include "support/fake_crypto.hpp"

#include <functional>

namespace berth::testing {
namespace {

std::string fake_tag(std::string_view key, std::string_view text) {
  return fmt::format("{:016x}", std::hash<std::string>()(fmt::format("{}/{}", key, text)));
}

std::string inverted(std::string_view text) {
  std::string result(text);
  for (char& byte : result) {
    byte = static_cast<char>(~byte);
  }
  return result;
}

}  // namespace

std::string FakeCrypto::new_key() const {
  return fmt::format("key-material-{}", ++keys_made);
}

Result<std::string> FakeCrypto::seal(std::string_view key, std::string_view binding,
                                     std::string_view plain) const {
  return fake_tag(key, binding) + inverted(plain);
}

Result<std::string> FakeCrypto::open(std::string_view key, std::string_view binding,
                                     std::string_view sealed) const {
  const std::string tag = fake_tag(key, binding);
  if (!sealed.starts_with(tag)) return failure("the key or the place is wrong");
  return inverted(sealed.substr(tag.size()));
}

Result<std::string> FakeCrypto::wrap(std::string_view binding, std::string_view plain) const {
  return seal(wrapping_key, binding, plain);
}

Result<std::string> FakeCrypto::unwrap(std::string_view binding, std::string_view wrapped) const {
  return open(wrapping_key, binding, wrapped);
}

Result<KeyPair> FakeCrypto::new_key_pair() const {
  ++pairs_made;
  return KeyPair{fmt::format("private-{}", pairs_made), fmt::format("modulus-{}", pairs_made), "e"};
}

Result<std::string> FakeCrypto::sign(const std::string& private_key, std::string_view text) const {
  return fake_tag(private_key, text);
}

bool FakeCrypto::verify(const std::string& private_key, std::string_view text,
                        std::string_view signature) const {
  return signature == fake_tag(private_key, text);
}

}  // namespace berth::testing
