#include "harness.hpp"
#include "model/signed_identity.hpp"
#include "server/secrets/jwt.hpp"
#include "server/secrets/root_keys.hpp"

namespace berth::server {
namespace {

class IdentityTest : public ServerTest {
 protected:
  // Places the job, which is given its blocks past the checks of a submission.
  void place(const std::function<void(Job&, Task&)>& adjust = {}) {
    restart();
    node = &add_node();
    submit(job_file("web"));
    Allocation alloc = *live("web").at(0);
    alloc_id = alloc.id;
    if (!adjust) return;
    Job changed = *alloc.job;
    adjust(changed, changed.task_groups[0].tasks[0]);
    link_job(alloc, share(std::move(changed)));
    Edit edit(server->context());
    edit.put(std::move(alloc));
    edit.commit();
  }

  Request signing(std::vector<std::string> names, std::string task = "main") const {
    return {"PUT",
            std::string(sign_identities_path),
            {},
            to_json(SignIdentitiesRequest{alloc_id, std::move(task), std::move(names)})};
  }

  SignedIdentity sign(const std::string& name) {
    const Response reply = node->ask(signing({name}));
    EXPECT_EQ(reply.status, 200) << reply.body;
    return from_json<SignIdentitiesReply>(reply.body)->identities.at(0);
  }

  static Map<RawJson> claims_of(const SignedIdentity& signed_identity) {
    return *from_json<Map<RawJson>>(split_token(signed_identity.token)->claims);
  }

  Response present(const std::string& value, const std::string& header = "x-nomad-token") {
    const auto exchange = std::make_shared<testing::RecordingResponder>();
    router.handle({"GET", "/v1/identity/self", {{header, value}}}, exchange);
    executor.settle();
    return exchange->response;
  }

  ScriptedNode* node = nullptr;
  std::string alloc_id;
};

TEST_F(IdentityTest, TheDefaultIdentityHasNomadsClaims) {
  place();
  Map<RawJson> claims = claims_of(sign("default"));
  EXPECT_EQ(claims.erase("jti"), 1U);
  EXPECT_EQ(to_json(claims),
            R"({"aud":"nomadproject.io","iat":1800000000,"nbf":1800000000,"nomad_allocation_id":")" +
                alloc_id +
                R"(","nomad_job_id":"web","nomad_namespace":"default","nomad_task":"main",)"
                R"("sub":"global:default:web:app:main:default"})");
}

TEST_F(IdentityTest, AVaultIdentityComesFromTheTaskOrElseTheServer) {
  settings.identities = {"https://issuer",
                         {{"default",
                           {{.audience = {"a", "b"}, .ttl = 5min},
                            {{"who", "${job.id}/${node.datacenter}/${vault.role}/${other}"}}}}}};
  place([](Job& job, Task& task) {
    job.parent_id = "parent";
    task.vault = Vault{.role = "${node.id}", .namespace_ = "team", .cluster = "default"};
  });
  const SignedIdentity vault = sign("vault_default");
  EXPECT_EQ(vault.identity, (WorkloadIdentity{.name = "vault_default", .audience = {"a", "b"}, .ttl = 5min}));
  Map<RawJson> claims = claims_of(vault);
  EXPECT_EQ(claims["aud"].text, R"(["a","b"])");
  EXPECT_EQ(claims["exp"].text, "1800000300");
  EXPECT_EQ(claims["iss"].text, R"("https://issuer")");
  EXPECT_EQ(claims["nomad_job_id"].text, R"("parent")");
  EXPECT_EQ(claims["vault_namespace"].text, R"("team")");
  EXPECT_EQ(claims["extra_claims"].text, R"({"who":"parent/dc1/${node.id}/${other}"})");
  EXPECT_FALSE(claims_of(sign("default")).contains("vault_role"));
  EXPECT_EQ(node->ask(signing({"vault_other"})).status, 404);
}

TEST_F(IdentityTest, ATasksOwnBlockWins) {
  place([](Job&, Task& task) {
    task.vault = Vault{.role = "r"};
    task.identities.push_back({.name = "vault_default", .audience = {"own"}});
  });
  EXPECT_EQ(claims_of(sign("vault_default"))["aud"].text, R"("own")");
  EXPECT_EQ(claims_of(sign("vault_default"))["vault_role"].text, R"("r")");
}

TEST_F(IdentityTest, OnlyTheNodeOfALiveAllocationGetsItsIdentities) {
  place();
  Request relayed = signing({"default"});
  relayed.relayed = true;
  EXPECT_EQ(node->ask(relayed).status, 403);
  EXPECT_EQ(call("PUT " + relayed.target, relayed.body).status, 403);
  EXPECT_EQ(add_node().ask(signing({"default"})).status, 403);
  EXPECT_EQ(node->ask(signing({"default"}, "absent")).status, 404);
  EXPECT_EQ(node->ask(signing({"vault_default"})).status, 404);

  call("DELETE /v1/job/web");
  const std::string token = sign("default").token;
  EXPECT_EQ(present(token).status, 200);
  node->report(alloc_id, ClientStatus::complete);
  EXPECT_EQ(node->ask(signing({"default"})).status, 403);
  EXPECT_EQ(present(token).status, 403);
}

TEST_F(IdentityTest, ATokenIsBelievedUnchangedAndUntilItExpires) {
  place([](Job&, Task& task) { task.vault.emplace(); });
  const SignedIdentity vault = sign("vault_default");
  EXPECT_EQ(vault.identity.audience, StringList{"vault.io"});
  EXPECT_THAT(present("Bearer " + vault.token, "authorization").body, HasSubstr(alloc_id));
  const std::string other = sign("default").token;
  const std::string unsigned_part = other.substr(0, other.rfind('.'));
  for (const std::string& forged :
       {unsigned_part, unsigned_part + ".", unsigned_part + vault.token.substr(vault.token.rfind('.')),
        other + "=", std::string()}) {
    EXPECT_EQ(present(forged).status, 403) << forged;
  }
  executor.advance(1h);
  EXPECT_THAT(present(vault.token).body, HasSubstr("expired"));
  restart();
  EXPECT_EQ(present(other).status, 200);
}

TEST_F(IdentityTest, NoTokenLeavesBeforeItsKeyIsDurable) {
  place();
  storage->fault = failure("the disk is full");
  EXPECT_EQ(node->ask(signing({"default"})).status, 500);
}

TEST_F(IdentityTest, AKeyStaysWhileAnAllocationMayHoldItsTokens) {
  place();
  const std::string token = sign("default").token;
  const std::string removal = "DELETE /v1/operator/keyring/key/" + active_key(state())->key_id;
  call("PUT /v1/operator/keyring/rotate?full=true");
  EXPECT_EQ(call(removal).status, 409);
  EXPECT_EQ(present(token).status, 200);
  EXPECT_EQ(call(removal + "?force").status, 200);
  EXPECT_EQ(present(token).status, 403);
  EXPECT_EQ(present(sign("default").token).status, 200);
}

}  // namespace
}  // namespace berth::server
