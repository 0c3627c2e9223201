#include "fixture.hpp"

namespace berth::sim {
namespace {

class SilentNode : public VolumeTest, public ::testing::WithParamInterface<bool> {
 protected:
  SilentNode() : VolumeTest({.attaches = GetParam()}) {}
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutAnAttachStep, SilentNode, ::testing::Bool());

TEST_P(SilentNode, IsNotTakenForAStoppedOne) {
  start_on_m1();
  cluster.cut_off(m1);
  cluster.run(1h);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_EQ(allocation().client_status, ClientStatus::pending);
  EXPECT_THAT(events(), HasSubstr("run `berth node fence " + short_id(m1.node_id()) + "`"));

  cluster.reconnect(m1);
  EXPECT_TRUE(runs({"db@m2"}));
}

TEST_P(SilentNode, GivesUpItsVolumeWhenFencedAndCleansUpWhenItReturns) {
  start_on_m1();
  EXPECT_THAT(cluster.fence(m1).error().message, HasSubstr("still connected"));
  EXPECT_THAT(cluster.detach("data", m1, true).error().message, HasSubstr("stop that first"));
  m1.power_off();
  cluster.run(30s);
  EXPECT_THAT(*cluster.fence(m1), HasSubstr("on your word"));
  EXPECT_TRUE(runs({"db@m2"}, 1s));

  m1.start_agent();
  cluster.run(5s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m2"));
  EXPECT_EQ(provider.count(publish), 2U);
  EXPECT_THAT(m1.mounts.directories, IsEmpty());
  stop();
  expect_released();
}

TEST_P(SilentNode, GivesUpOneVolumeOnAnOperatorsDetach) {
  cluster.add_volume("logs");
  start_on_m1();
  cluster.submit({.id = "other", .volumes = {"logs"}, .machine = "m1"});
  cluster.run(1s);
  m1.power_off();
  cluster.run(30s);
  EXPECT_THAT(*cluster.detach("data", m1), HasSubstr("on your word"));
  EXPECT_TRUE(runs({"db@m2"}, 1s));
  EXPECT_EQ(claim("other").step, ClaimStep::withdrawn);
}

TEST_P(SilentNode, IsDetachedFromAfterItsRecordIsGone) {
  start_on_m1();
  m1.power_off();
  cluster.run(30s);
  cluster.request("PUT /v1/system/gc");
  cluster.run(1min);
  ASSERT_EQ(cluster.state().find<Node>(m1.node_id()), nullptr);
  EXPECT_THAT(cluster.who(), IsEmpty());
  EXPECT_TRUE(cluster.fence(m1).ok());
  EXPECT_TRUE(runs({"db@m2"}, 1s));
  EXPECT_FALSE(provider.attached["vol-data"].contains("m1"));
}

TEST_P(SilentNode, BlocksNobodyOnAMultiWriterVolume) {
  start_on_m1({.mode = "multi-node-multi-writer"});
  m1.power_off();
  EXPECT_TRUE(runs({"db@m2"}, 30s));
}

TEST_P(SilentNode, KillsItsWriterAtOnceIfItWasFencedWhileAlive) {
  start_on_m1({.machine = "m1", .in_task = "shutdown_delay = \"1h\""});
  m1.kill_agent();
  cluster.run(30s);
  ASSERT_TRUE(cluster.fence(m1).ok());
  cluster.run(1s);
  EXPECT_EQ(cluster.chronicle.violations.empty(), !GetParam());  // The operator's word was wrong.
  const std::string old = cluster.users().at(0).alloc_id;
  m1.start_agent();
  cluster.run(1s);
  cluster.chronicle.violations.clear();
  ASSERT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_NE(cluster.users().at(0).alloc_id, old);
  EXPECT_EQ(provider.count(unstage), 1U);
}

}  // namespace
}  // namespace berth::sim
