#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <crypt.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "base/base64.hpp"
#include "support.hpp"

namespace berth::hcl {
namespace {

using testing::HasSubstr;

TEST(Environment, FileFunctions) {
  FakeEnvironment environment;
  environment.files = {{"a.txt", "${a}\r\n"}, {"d/b.txt", "b"}, {"d/e/c.bin", "\xff"}, {"/home/me/k", "key"}};
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"(file("./a.txt"))", R"("${a}\r\n")"},
      {R"(file("~/k"))", R"("key")"},
      {R"(filebase64("d/e/c.bin"))", R"("/w==")"},
      {R"([fileexists("a.txt"), fileexists("z")])", "[true,false]"},
      {R"([can(file("d/e/c.bin")), can(file("z")), can(fileexists("d"))])", "[false,false,false]"},
      {R"(fileset(".", "*.txt"))", R"(["a.txt"])"},
      {R"(fileset(".", "**/*.txt"))", R"(["a.txt","d/b.txt"])"},
      {R"(fileset("d", "**"))", R"(["b.txt","e/c.bin"])"},
      {R"(fileset(".", "d/{?.txt,e/[a-c].*}"))", R"(["d/b.txt","d/e/c.bin"])"},
      {R"([fileset(".", "[!a].txt"), fileset(".", "[^a].txt")])", R"([["a.txt"],[]])"},
      {R"([fileset("d", "/*.txt/"), fileset("d", "../d/*.txt")])", R"([["b.txt"],["b.txt"]])"},
      {R"(fileset("d/e", "../../*.txt"))", R"(["../../a.txt"])"},
      {R"(fileset("none", "*"))", "[]"},
      {R"(abspath("../x/./y/"))", R"("/srv/x/y")"},
      {R"([pathexpand("~/a"), pathexpand("a/~")])", R"(["/home/me/a","a/~"])"},
      {"[uuidv4(), uuidv4()]",
       R"(["01010101-0101-4101-8101-010101010101","02020202-0202-4202-8202-020202020202"])"},
  };
  for (const auto& [expression, expected] : cases) {
    EXPECT_EQ(evaluate_text(expression, environment), expected) << expression;
  }
}

TEST(Environment, ASealedOneRefuses) {
  Environment sealed;
  for (const char* expression :
       {R"(file("a"))", R"(filebase64("a"))", R"(fileexists("a"))", R"(fileset(".", "*"))", R"(abspath("a"))",
        R"(pathexpand("~"))", "uuidv4()", R"(bcrypt("a"))"}) {
    EXPECT_THAT(evaluate_text(expression, sealed), HasSubstr("not available here")) << expression;
  }
}

TEST(Environment, BcryptHashVerifies) {
  const std::string hash = evaluate_text(R"(bcrypt("secret", 4))").substr(1, 60);
  const auto state = std::make_unique<crypt_data>();
  EXPECT_EQ(hash, crypt_r("secret", hash.c_str(), state.get()));
  EXPECT_NE(hash, crypt_r("other", hash.c_str(), state.get()));
}

TEST(Environment, RsaDecryptUndoesEncryption) {
  const std::shared_ptr<EVP_PKEY> key(EVP_RSA_gen(1024), EVP_PKEY_free);
  const std::shared_ptr<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  const std::vector<unsigned char> plain{'h', 'i'};
  std::vector<unsigned char> secret(128);
  size_t length = secret.size();
  ASSERT_EQ(EVP_PKEY_encrypt_init(context.get()), 1);
  ASSERT_EQ(EVP_PKEY_encrypt(context.get(), secret.data(), &length, plain.data(), plain.size()), 1);
  const std::shared_ptr<BIO> pem(BIO_new(BIO_s_mem()), BIO_free_all);
  ASSERT_EQ(PEM_write_bio_PrivateKey_traditional(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr),
            1);
  std::string text(static_cast<size_t>(BIO_pending(pem.get())), ' ');
  BIO_read(pem.get(), text.data(), static_cast<int>(text.size()));

  const std::string encoded = base64_encode(std::string(secret.begin(), secret.end()));
  EXPECT_EQ(evaluate_text(fmt::format("rsadecrypt(\"{}\", <<K\n{}K\n)", encoded, text)), R"("hi")");
  EXPECT_THAT(evaluate_text(R"(rsadecrypt("aGk=", "no key"))"), HasSubstr("expected an RSA private key"));
}

}  // namespace
}  // namespace berth::hcl
