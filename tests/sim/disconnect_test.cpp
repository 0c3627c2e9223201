#include "fixture.hpp"

namespace berth::sim {
namespace {

std::string disconnect(const std::string& arguments) {
  return "disconnect {\n" + arguments + "\n}";
}

std::string lost_after_an_hour(const std::string& rule) {
  return disconnect(fmt::format("lost_after = \"1h\"\nreconcile = \"{}\"", rule));
}

using Disconnect = VolumeTest;

class AnyRule : public VolumeTest, public ::testing::WithParamInterface<const char*> {};

INSTANTIATE_TEST_SUITE_P(Reconcile, AnyRule,
                         ::testing::Values("best_score", "keep_original", "keep_replacement",
                                           "longest_running"));

TEST_P(AnyRule, AStandInThatWaitsForTheVolumeLosesToItsHolder) {
  start_on_m1({.in_group = lost_after_an_hour(GetParam())});
  const std::string original = allocation().id;
  cluster.cut_off(m1);
  cluster.run(10min);
  EXPECT_EQ(allocation().previous_allocation, original);
  EXPECT_EQ(claim().step, ClaimStep::waiting);

  cluster.reconnect(m1);
  cluster.run(2h);
  ASSERT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_EQ(cluster.users().at(0).alloc_id, original);
  EXPECT_EQ(cluster.state().table<CsiClaim>().size(), 1U);
  EXPECT_EQ(provider.count(publish), 1U);
  EXPECT_THAT(events(), HasSubstr("reached a server again"));
  stop();
  expect_released();
}

TEST_P(AnyRule, AnOriginalWhoseNodeWasFencedLoses) {
  start_on_m1({.in_group = lost_after_an_hour(GetParam())});
  m1.power_off();
  cluster.run(1min);
  ASSERT_TRUE(cluster.fence(m1).ok());
  ASSERT_TRUE(runs({"db@m2"}, 1s));
  const std::string heir = allocation().id;
  m1.start_agent();
  cluster.run(1min);
  ASSERT_THAT(cluster.who(), ElementsAre("db@m2"));
  EXPECT_EQ(cluster.users().at(0).alloc_id, heir);
}

TEST_F(Disconnect, TheEndOfLostAfterTakesNoVolumeAway) {
  start_on_m1({.in_group = lost_after_an_hour("keep_original")});
  cluster.cut_off(m1);
  cluster.run(2h);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  cluster.reconnect(m1);
  EXPECT_TRUE(runs({"db@m2"}, 1min));
}

TEST_F(Disconnect, WithASharedVolumeBothRunUntilTheRuleChooses) {
  start_on_m1({.mode = "multi-node-multi-writer", .in_group = lost_after_an_hour("keep_replacement")});
  cluster.cut_off(m1);
  EXPECT_TRUE(runs({"db@m1", "db@m2"}, 1min));
  cluster.reconnect(m1);
  EXPECT_TRUE(runs({"db@m2"}, 1min));
}

TEST_F(Disconnect, ATaskThatStoppedItselfStillKeepsItsVolumeUntilItsNodeSaysSo) {
  start_on_m1({.in_group = disconnect("stop_on_client_after = \"1m\"")});
  cluster.cut_off(m1);
  EXPECT_TRUE(runs({}, 61s));
  cluster.run(1h);
  EXPECT_THAT(cluster.who(), IsEmpty());
  cluster.reconnect(m1);
  EXPECT_TRUE(runs({"db@m2"}, 1min));
}

TEST_F(Disconnect, AFenceEndsTheWaitOfReplaceFalse) {
  start_on_m1({.in_group = disconnect("replace = false")});
  m1.power_off();
  cluster.run(1h);
  EXPECT_EQ(allocation().client_status, ClientStatus::unknown);
  ASSERT_TRUE(cluster.fence(m1).ok());
  EXPECT_TRUE(runs({"db@m2"}, 1s));
}

TEST_F(Disconnect, NoTwoCopiesOverlapThoughBothSidesRestartAndTheKillIsSlow) {
  const std::string path = fmt::format("PUT /v1/node/{}/eligibility", m2.node_id());
  cluster.request(path, R"({"Eligibility":"ineligible"})");
  m1.host.stubborn = {"db"};
  cluster.submit({.volumes = {},
                  .count = 3,
                  .in_task = "kill_timeout = \"25s\"",
                  .in_group = disconnect("stop_on_client_after = \"1m\"")});
  ASSERT_TRUE(cluster.run_until([&] { return m1.host.alive().size() == 3; }));
  cluster.request(path, R"({"Eligibility":"eligible"})");
  cluster.run(10s);

  cluster.cut_off(m1);
  cluster.run(30s);
  m1.kill_agent();
  m1.start_agent();
  cluster.kill_servers();
  cluster.start_servers();
  EXPECT_TRUE(cluster.run_until([&] { return m1.host.alive().empty(); }, 56s));
  EXPECT_THAT(m2.host.starts(), IsEmpty());
  EXPECT_TRUE(cluster.run_until([&] { return m2.host.alive().size() == 3; }, 25s));
}

TEST_F(Disconnect, WhatWaitsElsewhereForADiskThatIsSharedOnOneNodeGoesBackToIt) {
  const std::string mode = "single-node-multi-writer";
  start_on_m1({.mode = mode, .in_group = lost_after_an_hour("keep_original")});
  cluster.submit({.id = "tool", .mode = mode});
  ASSERT_TRUE(runs({"db@m1", "tool@m1"}));
  cluster.cut_off(m1);
  cluster.run(1min);
  EXPECT_EQ(claim("tool").node_name, "m2");

  cluster.reconnect(m1);
  cluster.run(1min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1", "tool@m1"));
  EXPECT_EQ(cluster.state().table<CsiClaim>().size(), 2U);
}

TEST_F(Disconnect, ReplaceFalseKeepsNoPlaceInAQueueForWhatNeverHadTheVolume) {
  start_on_m1();
  cluster.submit({.id = "first", .machine = "m2", .in_group = disconnect("replace = false")});
  cluster.run(1s);
  cluster.submit({.id = "second", .machine = "m1"});
  cluster.run(1s);
  m2.power_off();
  cluster.run(1min);
  stop();
  EXPECT_TRUE(runs({"second@m1"}, 1min));
}

// The servers count a lost allocation as ended, and its task may not have stopped yet when its node returns.
TEST(LostAllocation, KeepsItsPortAndItsMemoryUntilItsTaskHasEnded) {
  for (const JobPlan& plan :
       {JobPlan{.volumes = {}, .port = 80}, JobPlan{.volumes = {}, .memory_mb = 3000}}) {
    Cluster cluster(1, {.machines = 1});
    Machine& machine = cluster.machine(1);
    machine.host.stubborn = {"db"};
    cluster.submit(plan);
    cluster.run(1s);
    cluster.cut_off(machine);
    cluster.run(30s);
    cluster.request("DELETE /v1/job/db");
    JobPlan next = plan;
    next.id = "next";
    cluster.submit(next);
    cluster.submit({.id = "small", .volumes = {}});
    cluster.reconnect(machine);
    ASSERT_TRUE(cluster.run_until([&] { return machine.host.alive().size() > 1; }));
    cluster.run(1s);
    EXPECT_THAT(machine.host.alive(), ElementsAre("db", "small"));
    cluster.run(5s);
    EXPECT_THAT(machine.host.alive(), ElementsAre("small", "next"));
    EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
  }
}

}  // namespace
}  // namespace berth::sim
