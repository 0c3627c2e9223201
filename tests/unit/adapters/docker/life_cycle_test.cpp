#include <cstdint>
#include <string>

#include <gtest/gtest.h>

#include "docker/containers.hpp"
#include "docker/engine.hpp"
#include "docker/monitor.hpp"
#include "docker/run.hpp"
#include "docker/strays.hpp"
#include "docker/usage.hpp"

namespace berth::docker {
namespace {

using drivers::RunEnd;

TEST(EngineChoice, TheOldestCommonVersionIsUsed) {
  EXPECT_EQ(*negotiate_version("1.12", "1.47"), "1.41");
  EXPECT_EQ(*negotiate_version("1.44", "1.100"), "1.44");
  EXPECT_EQ(*negotiate_version("", "1.41"), "1.41");
  EXPECT_FALSE(negotiate_version("1.12", "1.40"));
  EXPECT_FALSE(negotiate_version("", "new"));
}

TEST(EngineChoice, OptionsComeBeforeTheEnvironment) {
  StringMap variables{{"DOCKER_HOST", "tcp://127.0.0.1:2376"}, {"DOCKER_CERT_PATH", "/certs"}};
  const auto variable = [&](const char* name) { return variables[name]; };
  EXPECT_EQ(choose_endpoint({.endpoint = "unix:///own"}, true, variable).address, "unix:///own");
  EXPECT_EQ(choose_endpoint({}, true, variable).tls.key, "/certs/key.pem");
  variables["XDG_RUNTIME_DIR"] = "/run/user/7";
  const Options podman = default_options(Flavor::podman);
  EXPECT_EQ(choose_endpoint(podman, false, variable).address, "unix:///run/user/7/podman/podman.sock");
  EXPECT_EQ(choose_endpoint(podman, true, variable).address, "unix:///run/podman/podman.sock");
}

TEST(EngineAnswers, ARefusalKeepsItsMessage) {
  EXPECT_EQ(engine_error({404, {}, R"({"message":"No such image"})"}), not_found("No such image"));
  EXPECT_EQ(engine_error({502, {}, "bad gateway\n"}), failure("bad gateway"));
}

TEST(EngineAnswers, Attributes) {
  const EngineReport report{{"20.10.24"},
                            R"({"OSType":"linux","Runtimes":{"runc":{},"crun":{}}})",
                            R"({"IPAM":{"Config":[{"Gateway":"172.17.0.1"}]}})"};
  EXPECT_EQ(describe_engine({.host_volumes = true}, report).attributes,
            (StringMap{{"driver.docker", "1"},
                       {"driver.docker.bridge_ip", "172.17.0.1"},
                       {"driver.docker.os_type", "linux"},
                       {"driver.docker.runtimes", "crun,runc"},
                       {"driver.docker.version", "20.10.24"},
                       {"driver.docker.volumes.enabled", "true"}}));
}

TEST(EngineAnswers, ANewEngineNamesOnlyItsSubnet) {
  const EngineReport report{{"20.10.24"}, "{}", R"({"IPAM":{"Config":[{"Subnet":"172.18.0.0/16"}]}})"};
  EXPECT_EQ(describe_engine({}, report).attributes["driver.docker.bridge_ip"], "172.18.0.1");
}

TEST(EngineAnswers, UsageUnderUnifiedCgroups) {
  const Result<drivers::Usage> usage = read_usage(
      R"({"cpu_stats":{"cpu_usage":{"usage_in_usermode":5000}},"memory_stats":{"usage":9,"stats":{"anon":4}}})");
  ASSERT_TRUE(usage);
  EXPECT_EQ(usage->user_time, 5us);
  EXPECT_EQ(usage->rss, 4);
  EXPECT_FALSE(usage->peak_memory);
  EXPECT_FALSE(read_usage(R"({"memory_stats":{}})"));
}

TEST(EngineAnswers, OnlySomeFailedStartsMayHeal) {
  const auto may_heal = [](int64_t status, const std::string& answer) {
    return with_outcome({.kind = RunEnd::Kind::failed_to_start},
                        {.refused = 1, .status = status, .answer = answer})
        .may_heal;
  };
  EXPECT_TRUE(may_heal(0, ""));
  EXPECT_TRUE(may_heal(500, R"({"message":"port is already allocated"})"));
  EXPECT_FALSE(may_heal(400, R"({"message":"permission denied"})"));
  EXPECT_FALSE(may_heal(500, R"({"message":"crun: executable file `x` not found"})"));
}

struct StrayFate : ::testing::Test {
  Fate fate(Duration age, bool run_is_known = false) const {
    return fate_of(container, "me", run_is_known, policy, Timestamp(age));
  }

  ListedContainer container{.names = {"/web-a1"},
                            .state = "running",
                            .labels = {{label::agent, "me"}, {label::allocation, "a1"}, {label::run, "r1"}}};
  CleanUp policy;
};

TEST_F(StrayFate, ARunningOneFollowsThePolicy) {
  EXPECT_EQ(fate(1h, true), Fate::keep);
  EXPECT_EQ(fate(1min), Fate::keep);
  EXPECT_EQ(fate(1h), Fate::remove);
  policy.strays.dry_run = true;
  EXPECT_EQ(fate(1h), Fate::report);
  policy.strays.enabled = false;
  EXPECT_EQ(fate(1h), Fate::keep);
}

TEST_F(StrayFate, AStoppedOneGoesUnlessContainersAreKept) {
  container.state = "exited";
  policy.strays.enabled = false;
  EXPECT_EQ(fate(0s), Fate::remove);
  policy.container = false;
  EXPECT_EQ(fate(1h), Fate::keep);
}

TEST_F(StrayFate, AnotherAgentsStays) {
  container.labels[label::agent] = "you";
  EXPECT_EQ(fate(1h), Fate::keep);
}

TEST_F(StrayFate, OneThatOnlyInheritedTheLabelsStays) {
  container.names = {"/eager_turing"};
  EXPECT_EQ(fate(1h), Fate::keep);
}

}  // namespace
}  // namespace berth::docker
