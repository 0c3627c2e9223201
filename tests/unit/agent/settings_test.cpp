#include "agent/settings.hpp"

#include <gmock/gmock.h>

#include "agent/flags.hpp"

namespace berth::agent {
namespace {

using testing::ElementsAre;

Plan plan_of(const std::string& text, const std::vector<std::string>& words) {
  const std::vector<cli::Flag> flags = agent_flags();
  const config::Sources sources = *sources_from(*cli::Arguments::parse(flags, words));
  Plan plan{.loaded = config::combine(std::vector<config::File>{{"agent.hcl", text}}, sources)};
  plan.addresses = resolve_addresses(plan.config(), {}, plan.loaded.findings);
  complete(plan.loaded.config, "box", "/data");
  return plan;
}

TEST(AgentSettings, ReachTheServer) {
  const server::Settings settings = server_settings(plan_of(
      R"(server { heartbeat_grace = "2s" job_gc_threshold = "1m" job_max_count = 0 job_max_source_size = "2KiB"
                  default_scheduler_config {
                    scheduler_algorithm = "spread"
                    preemption_config { sysbatch_scheduler_enabled = true }
                  } })",
      {"-dev", "-region", "north"}));
  EXPECT_EQ(settings.region, "north");
  EXPECT_EQ(settings.heartbeats.grace, 2s);
  EXPECT_EQ(settings.heartbeats.min_ttl, server::Settings().heartbeats.min_ttl);
  EXPECT_EQ(settings.retention.jobs, 1min);
  EXPECT_EQ(settings.job_max_count, 0);
  EXPECT_EQ(settings.job_max_source_bytes, 2048);
  EXPECT_EQ(settings.scheduler.scheduler_algorithm, SchedulerAlgorithm::spread);
  EXPECT_EQ(settings.scheduler.preemption_config,
            (PreemptionConfig{.system_scheduler_enabled = true, .sys_batch_scheduler_enabled = true}));
}

TEST(AgentSettings, ReachTheKeyringAndIdentities) {
  const Plan plan = plan_of(R"(server { oidc_issuer = "https://i" root_key_rotation_threshold = "2h" }
                               vault { default_identity { aud = ["v"] ttl = "5m" extra_claims { a = "${job.id}" } } }
                               vault { name = "plain" })",
                            {"-dev"});
  const server::Settings settings = server_settings(plan);
  EXPECT_EQ(settings.keyring.rotation, 2h);
  EXPECT_EQ(settings.identities.issuer, "https://i");
  const server::VaultIdentity& vault = settings.identities.vaults.at("default");
  EXPECT_EQ(vault.identity, (WorkloadIdentity{.audience = {"v"}, .ttl = 5min}));
  EXPECT_EQ(vault.extra_claims, (StringMap{{"a", "${job.id}"}}));
  EXPECT_EQ(settings.identities.vaults.at("plain").identity, server::VaultIdentity().identity);
}

TEST(AgentSettings, EvenAnEmptyBlockDrainsOnShutdown) {
  const auto deadline = [](const std::string& block) {
    const std::optional<DrainSpec> drain = shutdown_drain(plan_of("client { " + block + " }", {"-client"}));
    return drain ? std::optional(drain->deadline) : std::nullopt;
  };
  EXPECT_EQ(deadline(""), std::nullopt);
  EXPECT_EQ(deadline("drain_on_shutdown {}"), 1h);
  EXPECT_EQ(deadline(R"(drain_on_shutdown { deadline = "2m" })"), 2min);
  EXPECT_EQ(deadline(R"(drain_on_shutdown { deadline = "2m" force = true })"), forced_drain_deadline);
}

TEST(AgentSettings, KeepTheAgentsConsulCredentialsFromTasks) {
  EXPECT_THAT(client_settings(plan_of("", {"-client"})).env_denylist,
              ::testing::IsSupersetOf({"CONSUL_HTTP_TOKEN", "CONSUL_HTTP_TOKEN_FILE", "CONSUL_HTTP_AUTH"}));
}

TEST(AgentSettings, ReachTheClient) {
  const Plan plan = plan_of(R"(client { options { env.blacklist = "A, B" fingerprint.blacklist = "env_aws"
                                                  fingerprint.denylist = "env_gce" user.denylist = "" } })",
                            {"-client", "-servers=a, b:1", "-meta", "rack=r=1"});
  EXPECT_THAT(client_settings(plan).servers, ElementsAre("a:4647", "b:1"));
  EXPECT_THAT(client_settings(plan).env_denylist, ElementsAre("A", "B"));
  EXPECT_THAT(client_settings(plan).user_denylist, ElementsAre());
  EXPECT_THAT(fingerprint_options(plan).filter.denied, ElementsAre("env_aws", "env_gce"));
  EXPECT_EQ(configured_node(plan).name, "box");
  EXPECT_EQ(configured_node(plan).meta.at("rack"), "r=1");
  EXPECT_EQ(plan.config().client.alloc_dir, "/data/alloc");
}

TEST(AgentSettings, ACombinedAgentDialsItself) {
  EXPECT_THAT(client_settings(plan_of("ports { rpc = 9 }", {"-server", "-client"})).servers,
              ElementsAre("127.0.0.1:9"));
}

TEST(AgentSettings, TheDriverListsOverruleThePlugin) {
  EXPECT_TRUE(raw_exec_options(plan_of("", {"-dev"})).enabled);
  EXPECT_FALSE(
      raw_exec_options(plan_of(R"(client { options { driver.whitelist = "docker" } })", {"-dev"})).enabled);
}

TEST(AgentFlags, EachNamesASettingThatExists) {
  for (const cli::Flag& flag : agent_flags()) {
    if (!flag.refusal.empty() || flag.name == "meta") continue;
    const Plan plan = plan_of("", {fmt::format("-{}{}", flag.name, flag.value.empty() ? "" : "=1")});
    EXPECT_THAT(render(plan.loaded.findings.for_start()), Not(testing::HasSubstr("unknown"))) << flag.name;
  }
}

}  // namespace
}  // namespace berth::agent
