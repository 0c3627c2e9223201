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
  m1.cut_off(true);
  cluster.run(10min);
  EXPECT_EQ(allocation().previous_allocation, original);
  EXPECT_EQ(claim().step, ClaimStep::waiting);

  m1.cut_off(false);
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
  m1.cut_off(true);
  cluster.run(2h);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  m1.cut_off(false);
  EXPECT_TRUE(runs({"db@m2"}, 1min));
}

TEST_F(Disconnect, WithASharedVolumeBothRunUntilTheRuleChooses) {
  start_on_m1({.mode = "multi-node-multi-writer", .in_group = lost_after_an_hour("keep_replacement")});
  m1.cut_off(true);
  EXPECT_TRUE(runs({"db@m1", "db@m2"}, 1min));
  m1.cut_off(false);
  EXPECT_TRUE(runs({"db@m2"}, 1min));
}

TEST_F(Disconnect, ATaskThatStoppedItselfStillKeepsItsVolumeUntilItsNodeSaysSo) {
  start_on_m1({.in_group = disconnect("stop_on_client_after = \"1m\"")});
  m1.cut_off(true);
  EXPECT_TRUE(runs({}, 61s));
  cluster.run(1h);
  EXPECT_THAT(cluster.who(), IsEmpty());
  m1.cut_off(false);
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

  m1.cut_off(true);
  cluster.run(30s);
  m1.kill_agent();
  m1.start_agent();
  cluster.kill_server();
  cluster.start_server();
  EXPECT_TRUE(cluster.run_until([&] { return m1.host.alive().empty(); }, 56s));
  EXPECT_THAT(m2.host.starts(), IsEmpty());
  EXPECT_TRUE(cluster.run_until([&] { return m2.host.alive().size() == 3; }, 25s));
}

TEST_F(Disconnect, WhatWaitsElsewhereForADiskThatIsSharedOnOneNodeGoesBackToIt) {
  const std::string mode = "single-node-multi-writer";
  start_on_m1({.mode = mode, .in_group = lost_after_an_hour("keep_original")});
  cluster.submit({.id = "tool", .mode = mode});
  ASSERT_TRUE(runs({"db@m1", "tool@m1"}));
  m1.cut_off(true);
  cluster.run(1min);
  EXPECT_EQ(claim("tool").node_name, "m2");

  m1.cut_off(false);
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

}  // namespace
}  // namespace berth::sim
