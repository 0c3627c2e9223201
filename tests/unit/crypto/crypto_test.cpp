#include <filesystem>

#include <gmock/gmock.h>

#include "crypto/openssl_crypto.hpp"
#include "support/scratch_directory.hpp"

namespace berth::crypto {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;
using ::testing::Not;

std::string from_hex(std::string_view hex) {
  std::string bytes;
  for (size_t at = 0; at < hex.size(); at += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(at, 2)), nullptr, 16));
  }
  return bytes;
}

class OpenSsl : public ::testing::Test {
 protected:
  testing::ScratchDirectory directory;
  std::string path = directory / "wrapping.key";
  Ref<Crypto> crypto = openssl_crypto(path);
};

// AES-256-GCM of sixteen zeros, with zeros for key and nonce. It pins the stored layout too.
TEST_F(OpenSsl, OpensAKnownAnswer) {
  const std::string sealed = std::string(12, '\0') + from_hex("cea7403d4d606b6e074ec5d3baf39d18") +
                             from_hex("d0d1c8a799996bf0265b98b5d48ab919");
  EXPECT_EQ(*crypto->open(std::string(32, '\0'), "", sealed), std::string(16, '\0'));
}

TEST_F(OpenSsl, WhatIsSealedOpensOnlyUnchangedAndInItsPlace) {
  const std::string key = crypto->new_key();
  const std::string sealed = *crypto->seal(key, "here", "hunter2");
  EXPECT_THAT(sealed, Not(HasSubstr("hunter2")));
  EXPECT_NE(sealed, *crypto->seal(key, "here", "hunter2"));
  EXPECT_EQ(*crypto->open(key, "here", sealed), "hunter2");
  EXPECT_FALSE(crypto->open(key, "there", sealed).ok());
  EXPECT_FALSE(crypto->open(crypto->new_key(), "here", sealed).ok());
  EXPECT_FALSE(crypto->open("short", "here", sealed).ok());
  for (size_t at = 0; at < sealed.size(); ++at) {
    std::string changed = sealed;
    changed[at] ^= 1;
    EXPECT_FALSE(crypto->open(key, "here", changed).ok()) << at;
    EXPECT_FALSE(crypto->open(key, "here", sealed.substr(0, at)).ok()) << at;
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST_F(OpenSsl, TheWrappingKeyIsMadeOnceAndNeverReplaced) {
  const std::string wrapped = *crypto->wrap("here", "root");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  ASSERT_TRUE(openssl_crypto(path)->wrap("there", "other").ok());
  EXPECT_EQ(*openssl_crypto(path)->unwrap("here", wrapped), "root");

  fs::remove(path);
  EXPECT_THAT(openssl_crypto(path)->unwrap("here", wrapped).error().message, HasSubstr(path));
  ASSERT_TRUE(crypto->wrap("there", "other").ok());  // It still has the key, and writes it again.
  EXPECT_TRUE(openssl_crypto(path)->unwrap("here", wrapped).ok());

  directory.write("wrapping.key", std::string(43, 'A') + "=\n");
  EXPECT_THAT(crypto->wrap("there", "other").error().message, HasSubstr("replaced"));
  EXPECT_THAT(openssl_crypto(path)->unwrap("here", wrapped).error().message, HasSubstr("does not open"));
  directory.write("wrapping.key", "");
  EXPECT_FALSE(openssl_crypto(path)->wrap("here", "root").ok());
  EXPECT_FALSE(openssl_crypto(directory / "absent/wrapping.key")->wrap("here", "root").ok());
}

TEST_F(OpenSsl, ASignatureFitsOneTextAndOneKey) {
  const KeyPair pair = *crypto->new_key_pair();
  EXPECT_EQ(pair.modulus.size(), 256U);
  EXPECT_EQ(pair.exponent, from_hex("010001"));
  const std::string signature = *crypto->sign(pair.private_key, "text");
  EXPECT_FALSE(crypto->verify(crypto->new_key_pair()->private_key, "text", signature));
  EXPECT_TRUE(crypto->verify(pair.private_key, "text", signature));
  EXPECT_FALSE(crypto->verify(pair.private_key, "other", signature));
  EXPECT_FALSE(crypto->verify(pair.private_key, "text", ""));
  EXPECT_FALSE(crypto->sign("no key", "text").ok());
}

}  // namespace
}  // namespace berth::crypto
