#include "vault/replies.hpp"

#include <gtest/gtest.h>

namespace berth::vault {
namespace {

using client::LeaseKind;
using client::Term;
using tmpl::Source;

const Timestamp now{1000s};

Term term_of(const std::string& body, Source source = Source::vault_read, const Mount& mount = {}) {
  return read_secret(body, {source, "x"}, mount, now)->term;
}

TEST(VaultReplies, EachEngineSaysHowLongItsAnswerHolds) {
  EXPECT_EQ(term_of(R"({"lease_id":"l","renewable":true,"lease_duration":60})"),
            (Term{LeaseKind::renewable, 60s}));
  EXPECT_EQ(term_of(R"({"lease_id":"l","lease_duration":60})"), (Term{LeaseKind::expiring, 60s}));
  EXPECT_EQ(term_of(R"({"auth":{"client_token":"t","renewable":true,"lease_duration":9}})"),
            (Term{LeaseKind::renewable, 9s}));
  EXPECT_EQ(term_of(R"({"data":{"certificate":"c","expiration":1600}})", Source::vault_write),
            (Term{LeaseKind::expiring, 600s}));
  EXPECT_EQ(term_of(R"({"data":{"certificate":"c","expiration":1}})"), (Term{LeaseKind::expiring, 5s}));
  EXPECT_EQ(term_of(R"({"data":{"rotation_period":60,"ttl":7}})"), (Term{LeaseKind::rotating, 7s}));
  EXPECT_EQ(term_of(R"({"data":{"certificate":"c"}})"), Term());
  EXPECT_EQ(term_of("", Source::vault_write), (Term{LeaseKind::expiring, 0s}));
}

TEST(VaultReplies, KeysOfAStoredSecretMeanNothing) {
  EXPECT_EQ(term_of(R"({"lease_duration":30,"data":{"certificate":"c","expiration":1600}})",
                    Source::vault_read, {"kv/", true}),
            (Term{LeaseKind::stored, 30s}));
}

TEST(VaultReplies, VersionedPathsGetWhatTheyLeaveOut) {
  const auto path = [](Source source, const char* written, const char* mount) {
    return path_for({source, written}, {mount, true, true});
  };
  EXPECT_EQ(path(Source::vault_read, "secret/app", "secret/"), "secret/data/app");
  EXPECT_EQ(path(Source::vault_read, "secret/data/app", "secret/"), "secret/data/app");
  EXPECT_EQ(path(Source::vault_read, "secret/metadata/app", "secret/"), "secret/metadata/app");
  EXPECT_EQ(path(Source::vault_read, "secret/database", "secret/"), "secret/data/database");
  EXPECT_EQ(path(Source::vault_read, "a/b/app", "a/b/"), "a/b/data/app");
  EXPECT_EQ(path(Source::vault_read, "kv/app", "team/kv/"), "kv/data/app");
  EXPECT_EQ(path(Source::vault_read, "team/kv/app", "kv/"), "team/kv/data/app");
  EXPECT_EQ(path(Source::vault_list, "secret", "secret/"), "secret/metadata");
  EXPECT_EQ(path(Source::vault_list, "secret/data", "secret/"), "secret/metadata/data");
  EXPECT_EQ(path_for({Source::vault_read, "kv/app"}, {"kv/", true}), "kv/app");
}

TEST(VaultReplies, RefusalKeepsTheReasonAndDropsTheSecrets) {
  const Response response{400, {}, R"({"errors":["1 error:\n\t* bad hunter2 for web.example\n\n"]})"};
  EXPECT_EQ(refusal_in(response, secrets_in(R"({"common_name":"web.example","password":"hunter2"})")),
            invalid("1 error: * bad <redacted> for web.example (HTTP 400)"));
}

TEST(VaultReplies, StatusSaysWhetherToWait) {
  const auto kind = [](int status, const char* body) { return refusal_in({status, {}, body}, {}).kind; };
  EXPECT_EQ(kind(503, R"({"errors":["Vault is sealed"]})"), ErrorKind::unavailable);
  EXPECT_EQ(kind(502, "<html>"), ErrorKind::unavailable);
  EXPECT_EQ(kind(429, ""), ErrorKind::unavailable);
  EXPECT_EQ(kind(403, ""), ErrorKind::forbidden);
  EXPECT_EQ(kind(404, R"({"errors":[]})"), ErrorKind::not_found);
  EXPECT_EQ(kind(404, R"({"errors":["no handler for route"]})"), ErrorKind::invalid);
  EXPECT_FALSE(read_token("<html>"));
  EXPECT_FALSE(read_secret("[]", {}, {}, now));
}

}  // namespace
}  // namespace berth::vault
