#include <csignal>

#include <gmock/gmock.h>

#include "fake_supplies.hpp"

namespace berth::client::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Tokens : public Supplied {
 protected:
  static Task in_vault(const std::string& path = "", const std::string& field = "serial") {
    Task spec = make_task();
    spec.vault.emplace();
    if (!path.empty())
      spec.templates = {env_template(
          fmt::format(R"(S={{{{ with secret "{}" }}}}{{{{ .Data.{} }}}}{{{{ end }}}})", path, field))};
    return spec;
  }

  static Error sealed() { return {ErrorKind::unavailable, "Vault is sealed"}; }
};

TEST_F(Tokens, IdentityIsShownRenewedAndSurvivesTheAgent) {
  Task spec = make_task();
  spec.identities = {{.name = "aws", .env = true}};
  spec.env = {{"COPY", "${NOMAD_TOKEN_aws}"}};
  api.identity_ttl = 1h;
  place(spec);
  EXPECT_EQ(env().at("COPY"), "aws-1");
  EXPECT_EQ(env().at("NOMAD_UNIX_ADDR"), "unix:///allocs/a1/main/secrets/api.sock");
  run(20min);
  restart_agent();
  EXPECT_EQ(file("secrets/nomad_aws.jwt"), "aws-1");
  run(15min);
  EXPECT_EQ(file("secrets/nomad_aws.jwt"), "aws-2");
  EXPECT_THAT(host.process("main").signals, ElementsAre(SIGUSR2));
}

TEST_F(Tokens, NoTaskStartsWithAnExpiredIdentity) {
  Task spec = make_task();
  spec.identities = {{.name = "aws", .env = true}};
  api.identity_ttl = 1min;
  place(spec);
  set_reachable(false);
  run(2min);
  host.exit("main", 1);
  run(1min);
  EXPECT_EQ(starts(), 1U);
  set_reachable(true);
  run(20s);
  EXPECT_EQ(env().at("NOMAD_TOKEN_aws"), "aws-2");
}

TEST_F(Tokens, TaskWithoutAnyAsksForNone) {
  place(with({make_template("plain")}));
  EXPECT_EQ(status(), ClientStatus::running);
  EXPECT_EQ(api.signed_count, 0);
}

TEST_F(Tokens, VaultTokenIsRenewedAndSurvivesTheAgent) {
  fake_vault.namespace_ = "team";
  place(in_vault());
  EXPECT_EQ(env().at("VAULT_TOKEN"), "token-1");
  EXPECT_EQ(env().at("VAULT_NAMESPACE"), "team");
  restart_agent();
  run(3h);
  EXPECT_GE(fake_vault.renewals, 5);
  EXPECT_EQ(file("secrets/vault_token"), "token-1");
  EXPECT_EQ(starts(), 1U);
}

TEST_F(Tokens, VaultTokenCanBeKeptFromTheTask) {
  Task spec = in_vault("kv/app", "value");
  spec.vault = {.env = false, .disable_file = true};
  fake_vault.stored["kv/app"] = "one";
  place(spec);
  EXPECT_EQ(env().at("S"), "one");
  EXPECT_FALSE(env().contains("VAULT_TOKEN"));
  EXPECT_EQ(file("secrets/vault_token"), "(none)");
}

TEST_F(Tokens, RefusalIsToldAndTheTaskStartsOnceItIsMended) {
  fake_vault.login_fault = invalid("claim \"nomad_job_id\" does not match");
  place(in_vault());
  EXPECT_THAT(messages(), HasSubstr("Cannot log in to Vault: claim \"nomad_job_id\" does not match"));
  run(10min);
  EXPECT_EQ(std::ranges::count(event_types(), "Vault"), 1);
  fake_vault.login_fault.reset();
  run(15s);
  EXPECT_EQ(status(), ClientStatus::running);
}

TEST_F(Tokens, TokenAtItsMaximumIsReplacedInTimeWithItsLeasesAndOneRestart) {
  fake_vault.max_ttl = 3h;
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(in_vault("db/creds/app"));
  fake_vault.issued["lease-1"] += 1h;  // So that the token's end comes first.
  run(2h);
  EXPECT_EQ(starts(), 1U);
  run(59min);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("VAULT_TOKEN"), "token-2");
  EXPECT_EQ(env().at("S"), "serial-2");
}

TEST_F(Tokens, TokenMayBeLeftToExpireUntilTheNextStart) {
  Task spec = in_vault();
  spec.vault->allow_token_expiration = true;
  place(spec);
  run(2h);
  EXPECT_EQ(fake_vault.renewals, 0);
  EXPECT_EQ(fake_vault.logins, 1);
  host.exit("main", 1);
  run(15s);
  EXPECT_EQ(env().at("VAULT_TOKEN"), "token-2");
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Tokens, SealedVaultStopsNothing) {
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(in_vault("db/creds/app"));
  fake_vault.fault = sealed();
  run(3h);
  restart_agent();
  EXPECT_THAT(messages(), HasSubstr("Vault is sealed"));
  EXPECT_THAT(host.alive(), ElementsAre("main"));
  EXPECT_EQ(starts(), 1U);
  host.exit("main", 1);
  run(15s);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("S"), "serial-1");

  fake_vault.issued.clear();
  fake_vault.fault.reset();
  run(1min);
  EXPECT_EQ(starts(), 3U);
  EXPECT_EQ(env().at("S"), "serial-2");
}

TEST_F(Tokens, DenialRevealsARevokedToken) {
  fake_vault.token_term.ttl = 100h;
  fake_vault.stored["kv/app"] = "one";
  place(in_vault("kv/app", "value"));
  fake_vault.issued.clear();
  run(6min);
  EXPECT_EQ(env().at("VAULT_TOKEN"), "token-2");
}

TEST_F(Tokens, RestartOfTheAgentKeepsLeasesAndReadsStoredSecretsAgain) {
  Task spec = in_vault("db/creds/app");
  spec.templates.push_back(make_template(R"({{ (secret "kv/app").Data.value }})", "local/out", "signal"));
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  fake_vault.stored["kv/app"] = "one";
  place(spec);
  fake_vault.stored["kv/app"] = "two";
  restart_agent();
  EXPECT_EQ(file(), "two");
  EXPECT_THAT(host.process("main").signals, ElementsAre(SIGHUP));
  run(30min);
  EXPECT_EQ(fake_vault.serial, 1);
  EXPECT_EQ(starts(), 1U);
}

TEST_F(Tokens, CertificateAndKeyAreIssuedOnceAndReplacedTogether) {
  Task spec = in_vault();
  spec.templates = {
      make_template(R"({{ (secret "pki/issue/web" "a=1" "b=2").Data.serial }})", "secrets/cert"),
      make_template(R"({{ (secret "pki/issue/web" "b=2" "a=1").Data.serial }})", "secrets/key")};
  spec.templates[1].wait = {1min, 2min};
  fake_vault.leased["pki/issue/web"] = {LeaseKind::expiring, 20min};
  place(spec);
  restart_agent();
  EXPECT_EQ(fake_vault.serial, 1);
  run(19min);
  EXPECT_THAT(files.batches.back(), ElementsAre("main/secrets/cert", "main/secrets/key"));
  EXPECT_EQ(file("secrets/cert"), "serial-2");
  EXPECT_EQ(file("secrets/key"), "serial-2");
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Tokens, TasksDoNotShareSecrets) {
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(in_vault("db/creds/app"), "a1");
  place(in_vault("db/creds/app"), "a2");
  EXPECT_EQ(env().at("S"), "serial-2");
}

TEST_F(Tokens, RenderTemplatesFetchesAgainAtEachRestart) {
  Task spec = in_vault("db/creds/app");
  spec.restart_policy->render_templates = true;
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(spec);
  host.exit("main", 1);
  run(1min);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("S"), "serial-2");
}

TEST_F(Tokens, RenderTemplatesFallsBackOnTheLastWhileVaultIsSealed) {
  Task spec = in_vault("db/creds/app");
  spec.restart_policy->render_templates = true;
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(spec);
  fake_vault.fault = sealed();
  host.exit("main", 1);
  run(1min);
  EXPECT_EQ(starts(), 2U);
  EXPECT_EQ(env().at("S"), "serial-1");
}

TEST_F(Tokens, TokenThatExpiresDuringALongStartIsReplaced) {
  Task spec = in_vault();
  spec.vault->allow_token_expiration = true;
  spec.templates = {make_template(value_of_key)};
  place(spec);
  run(2h);
  set("one");
  run();
  EXPECT_EQ(starts(), 1U);
  EXPECT_EQ(env().at("VAULT_TOKEN"), "token-2");
}

TEST_F(Tokens, RestartIsPutOffWhileTheTaskCouldNotStartAgain) {
  Task spec = in_vault("kv/app", "value");
  spec.identities = {{.name = "aws", .env = true}};
  api.identity_ttl = 1min;
  fake_vault.stored["kv/app"] = "one";
  place(spec);
  set_reachable(false);
  run(2min);
  fake_vault.stored["kv/app"] = "two";
  run(10min);
  EXPECT_THAT(host.alive(), ElementsAre("main"));
  set_reachable(true);
  run(1min);
  EXPECT_EQ(env().at("S"), "two");
}

TEST_F(Tokens, KeyWaitsForTheCertificateThatCannotBeRendered) {
  const std::string serial = R"({{ (secret "pki/issue/web" "a=1").Data.serial }})";
  Task spec = in_vault();
  spec.templates = {make_template(value_of_key + serial, "secrets/cert"),
                    make_template(serial, "secrets/key")};
  fake_vault.leased["pki/issue/web"] = {LeaseKind::expiring, 20min};
  set("");
  place(spec);
  api.set("app", std::nullopt);
  run(19min);
  EXPECT_EQ(file("secrets/key"), "serial-1");
  set("");
  run();
  EXPECT_EQ(file("secrets/cert"), "serial-2");
  EXPECT_EQ(file("secrets/key"), "serial-2");
  EXPECT_EQ(starts(), 2U);
}

TEST_F(Tokens, RenewalsEndWithTheTask) {
  fake_vault.leased["db/creds/app"] = {LeaseKind::renewable, 10min};
  place(in_vault("db/creds/app"));
  server.stop("a1");
  run(2h);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(fake_vault.renewals, 0);
}

}  // namespace
}  // namespace berth::client::testing
