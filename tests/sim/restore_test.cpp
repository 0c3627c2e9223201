#include "fixture.hpp"
#include "server/recovery/doubts.hpp"

namespace berth::sim {
namespace {

class Restore : public VolumeTest, public ::testing::WithParamInterface<bool> {
 protected:
  Restore() : VolumeTest({.attaches = GetParam()}) {}

  void move_to(const std::string& machine) {
    cluster.submit({.machine = machine});
    ASSERT_TRUE(runs({"db@" + machine}));
    cluster.run(1s);
  }

  std::string wait() { return server::roll_call_waits_for(cluster.state(), *cluster.volume()); }
  std::string writer() { return cluster.users().at(0).alloc_id; }

  void expect_clean_end() {
    stop();
    expect_released(10s);
  }
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutAnAttachStep, Restore, ::testing::Bool());

TEST_P(Restore, LeavesADatabaseThatNeverMovedAlone) {
  start_on_m1();
  const std::string before = writer();
  cluster.restore_on_fresh_server(cluster.save());
  EXPECT_FALSE(cluster.run_until([&] { return cluster.who().size() != 1; }, 5min));
  EXPECT_EQ(writer(), before);
  EXPECT_EQ(m1.host.processes().size(), 1U);
  EXPECT_EQ(provider.count(publish), 1U);
  EXPECT_EQ(provider.count(detach), 0U);
  EXPECT_FALSE(claim().is_doubted);
  EXPECT_EQ(claim().waits_for, "");
  expect_clean_end();
}

TEST_P(Restore, WaitsForACutOffNodeThatTheVolumeHasMovedTo) {
  move_to("m1");
  const std::string file = cluster.save();
  move_to("m2");
  cluster.cut_off(m2);
  const size_t calls = provider.history().size();
  cluster.restore_on_fresh_server(file);
  cluster.run(10min);
  cluster.kill_servers();
  cluster.start_servers();
  cluster.run(10min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m2"));
  EXPECT_THAT(provider.history(), SizeIs(calls));
  EXPECT_THAT(wait(), HasSubstr("run `berth node fence " + short_id(m2.node_id()) + "`"));
  EXPECT_THAT(events(), HasSubstr("the cluster was restored"));

  cluster.reconnect(m2);
  EXPECT_TRUE(runs({"db@m1"}, 30s));
  EXPECT_FALSE(provider.attached["vol-data"].contains("m2"));
  expect_clean_end();
}

TEST_P(Restore, DetachesFromAFencedNodeThatTheSnapshotDoesNotShowItOn) {
  move_to("m1");
  const std::string file = cluster.save();
  move_to("m2");
  m2.power_off();
  cluster.restore_on_fresh_server(file);
  cluster.run(5min);
  EXPECT_THAT(cluster.who(), IsEmpty());
  ASSERT_TRUE(cluster.fence(m2).ok());
  EXPECT_TRUE(runs({"db@m1"}));
  cluster.run(1s);
  EXPECT_FALSE(provider.attached["vol-data"].contains("m2"));
  m2.start_agent();
  cluster.run(10s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  expect_clean_end();
}

TEST_P(Restore, GivesANodeThatTheSnapshotDoesNotKnowTimeToReport) {
  move_to("m1");
  const std::string file = cluster.save();
  Machine& m3 = cluster.add_machine();
  move_to("m3");
  cluster.cut_off(m3);
  cluster.restore_on_fresh_server(file);
  cluster.run(45s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m3"));
  EXPECT_THAT(wait(), HasSubstr("berth operator snapshot settle"));
  cluster.reconnect(m3);
  EXPECT_TRUE(runs({"db@m1"}, 30s));
  EXPECT_FALSE(provider.attached["vol-data"].contains("m3"));
  expect_clean_end();
}

TEST_P(Restore, AlsoWaitsForNodesThatOnlyTheReplacedStateKnew) {
  move_to("m1");
  const std::string file = cluster.save();
  Machine& m3 = cluster.add_machine();
  move_to("m3");
  cluster.cut_off(m3);
  cluster.restore(file);
  cluster.run(10min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m3"));
  m3.power_off();
  ASSERT_TRUE(cluster.fence(m3).ok());
  EXPECT_TRUE(runs({"db@m1"}));
  EXPECT_FALSE(provider.attached["vol-data"].contains("m3"));
}

TEST_P(Restore, StopsAnUnknownNodeThatComesAfterTheSettlingTime) {
  move_to("m1");
  const std::string file = cluster.save();
  Machine& m3 = cluster.add_machine();
  move_to("m3");
  cluster.cut_off(m3);
  cluster.restore_on_fresh_server(file);
  ASSERT_TRUE(runs({"db@m1", "db@m3"}, 2min));  // The stated limit.
  cluster.reconnect(m3);
  cluster.run(10s);
  cluster.chronicle.violations.clear();
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  expect_clean_end();
}

TEST_P(Restore, DoesNotHonourAGrantThatWasFencedSince) {
  start_on_m1();
  const std::string file = cluster.save();
  m1.power_off();
  cluster.run(30s);
  ASSERT_TRUE(cluster.fence(m1).ok());
  ASSERT_TRUE(runs({"db@m2"}));
  cluster.cut_off(m2);
  cluster.restore_on_fresh_server(file);
  m1.start_agent();
  cluster.run(5min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m2"));
  EXPECT_THAT(m1.mounts.table, IsEmpty());

  const std::string moved = writer();
  cluster.reconnect(m2);
  EXPECT_TRUE(cluster.run_until([&] { return cluster.users().size() == 1 && writer() != moved; }));
  expect_clean_end();
}

TEST_P(Restore, DoesNotTrustAFenceThatAnEarlierRestoreHasUndone) {
  start_on_m1({.machine = "m1", .in_task = "shutdown_delay = \"5s\""});
  const std::string before_fence = cluster.save();
  m1.power_off();
  cluster.run(30s);
  ASSERT_TRUE(cluster.fence(m1).ok());
  const std::string after_fence = cluster.save();
  cluster.restore_on_fresh_server(before_fence);
  m1.start_agent();
  ASSERT_TRUE(runs({"db@m1"}, 2min));

  cluster.cut_off(m1);
  cluster.restore_on_fresh_server(after_fence);
  cluster.submit({.id = "next", .machine = "m2"});
  stop();
  cluster.run(5min);
  cluster.reconnect(m1);
  EXPECT_TRUE(runs({"next@m2"}, 30s));
}

TEST_P(Restore, KeepsAWriterWhoseClaimWasStillWaitingInTheSnapshot) {
  move_to("m1");
  cluster.submit({.id = "next", .machine = "m2"});
  cluster.run(1s);
  const std::string file = cluster.save();
  stop();
  ASSERT_TRUE(runs({"next@m2"}));
  const std::string before = writer();
  cluster.restore_on_fresh_server(file);
  cluster.run(5min);
  EXPECT_THAT(cluster.who(), ElementsAre("next@m2"));
  EXPECT_EQ(writer(), before);
  stop("next");
  EXPECT_TRUE(runs({"db@m1"}));
  expect_clean_end();
}

TEST_P(Restore, DoesNotRepeatADetachUnderALaterMount) {
  move_to("m1");
  inject(detach, {.kind = Fault::Kind::refused});
  stop();
  cluster.run(5s);
  const std::string file = cluster.save();
  lift();
  expect_released(30s);
  move_to("m1");
  cluster.cut_off(m1);
  cluster.restore_on_fresh_server(file);
  cluster.run(5min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  cluster.reconnect(m1);
  expect_released(30s);
}

TEST_P(Restore, DoesNotTakeUpADeletion) {
  cluster.change_volume("data", [](CsiVolume& volume) { volume.intent = VolumeIntent::deleting; });
  for (Machine& machine : cluster.machines) {
    cluster.cut_off(machine);
  }
  cluster.restore_on_fresh_server(cluster.save());
  EXPECT_EQ(cluster.volume()->intent, VolumeIntent::none);
}

TEST_P(Restore, EndsItsWaitOnAnOperatorsWord) {
  const std::string file = cluster.save();
  cluster.cut_off(m2);
  cluster.restore_on_fresh_server(file);
  cluster.submit({.machine = "m1"});
  EXPECT_FALSE(runs({"db@m1"}));
  cluster.end_roll_call();
  EXPECT_TRUE(runs({"db@m1"}, 1s));
}

TEST_P(Restore, DoesNotRunFinishedBatchWorkAgain) {
  start_on_m1({.type = "batch"});
  const std::string file = cluster.save();
  const std::string id = writer();
  client::testing::FakeHost::end(*m1.host.processes().front(), {.exit_code = 0});
  expect_released(5s);
  cluster.restore_on_fresh_server(file);
  EXPECT_FALSE(cluster.run_until([&] { return !cluster.users().empty(); }, 5min));
  EXPECT_EQ(cluster.state().find<Allocation>(id)->client_status, ClientStatus::complete);
  expect_released();
}

TEST_P(Restore, IsWhatAStateThatHasFallenBehindGets) {
  move_to("m1");
  const testing::FakeDisk older = cluster.servers.front().disk;
  move_to("m2");
  cluster.cut_off(m2);
  cluster.reincarnate_from(older);
  cluster.run(5min);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m2"));
  cluster.reconnect(m2);
  EXPECT_TRUE(runs({"db@m1"}, 30s));
  expect_clean_end();
}

TEST_P(Restore, OfALaterSnapshotReplacesWhatAnEarlierOneHasStopped) {
  const std::string earlier = cluster.save();
  inject(attach, {.delay = 1s});
  cluster.submit({});
  const std::string later = cluster.save();
  cluster.run(5s);
  inject(unpublish, {.delay = 10s});
  cluster.restore(earlier);
  ASSERT_TRUE(runs({}));
  cluster.run(1s);
  lift();
  cluster.restore(later);
  EXPECT_TRUE(cluster.run_until([&] { return !cluster.users().empty(); }, 3min));
}

TEST(RestoreOfAnEmptyCluster, LeavesAPortWithItsTaskThroughARestartOfTheAgent) {
  Cluster cluster(1, {.machines = 1});
  Machine& machine = cluster.machine(1);
  machine.host.stubborn = {"db"};
  const std::string file = cluster.save();
  cluster.submit({.volumes = {}, .port = 80});
  cluster.run(1s);
  cluster.restore(file);
  cluster.submit({.id = "next", .volumes = {}, .port = 80});
  cluster.run(1s);
  machine.kill_agent();
  cluster.cut_off(machine);
  machine.start_agent();
  cluster.run(1s);
  EXPECT_THAT(machine.host.alive(), ElementsAre("db"));
  cluster.reconnect(machine);
  cluster.run(20s);
  EXPECT_THAT(machine.host.alive(), ElementsAre("next"));
  EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
}

class RestoreWithLeases : public VolumeTest {
 protected:
  RestoreWithLeases() : VolumeTest({.machines = 3, .attaches = false, .has_leases = true}) {}
};

TEST_F(RestoreWithLeases, ThawsNoTaskWhoseVolumeHasBeenElsewhere) {
  m1.host.stubborn = {"db"};
  start_on_m1({.in_task = "kill_timeout = \"30s\""});
  const std::string file = cluster.save();
  m1.kill_agent();
  ASSERT_TRUE(
      cluster.run_until([&] { return !cluster.users().empty() && cluster.users()[0].machine != "m1"; }));
  ASSERT_THAT(m1.host.alive(), SizeIs(1));
  cluster.cut_off_from_servers(m2);
  cluster.cut_off_from_servers(cluster.machine(3));
  cluster.restore_on_fresh_server(file);
  m1.start_agent();
  cluster.run(5s);
  EXPECT_THAT(m1.host.alive(), IsEmpty());
}

TEST_F(RestoreWithLeases, NorWhenItsNodeIsTheLastToReport) {
  m1.host.stubborn = {"db"};
  start_on_m1({.in_task = "kill_timeout = \"30s\""});
  const std::string file = cluster.save();
  m1.kill_agent();
  ASSERT_TRUE(
      cluster.run_until([&] { return !cluster.users().empty() && cluster.users()[0].machine != "m1"; }));
  cluster.restore_on_fresh_server(file);
  cluster.run(5min);
  m1.start_agent();
  const auto runs_on_m1 = [&] {
    return std::ranges::count(cluster.who(), "db@m1") > 0 && m1.host.starts().size() == 1;
  };
  EXPECT_FALSE(cluster.run_until(runs_on_m1, 5s));
}

TEST_F(RestoreWithLeases, LeavesAVouchedForDatabaseAlone) {
  start_on_m1();
  const std::string file = cluster.save();
  cluster.kill_servers();
  cluster.run(5min);
  cluster.restore_on_fresh_server(file);
  EXPECT_FALSE(cluster.run_until([&] { return cluster.who() != std::vector<std::string>{"db@m1"}; }, 5min));
  EXPECT_THAT(m1.host.starts(), SizeIs(1));
}

using RestoreWithoutAList = VolumeTest;

TEST_F(RestoreWithoutAList, FindsAForgottenAttachmentWhenTheNextIsRefused) {
  provider.lists = false;
  m1.restart_plugin();
  m2.restart_plugin();
  cluster.run(1s);
  const std::string file = cluster.save();
  provider.attached["vol-data"].insert("m2");
  provider.fault_for = [this](const CallRecord& call) {
    const bool is_taken = call.rpc == attach && provider.attached["vol-data"].contains("m2");
    return is_taken ? Fault{.kind = Fault::Kind::refused, .code = csi::Code::failed_precondition} : Fault();
  };
  cluster.restore_on_fresh_server(file);
  cluster.submit({.machine = "m1"});
  EXPECT_TRUE(runs({"db@m1"}, 90s));
  EXPECT_THAT(provider.attached["vol-data"], ElementsAre("m1"));
}

}  // namespace
}  // namespace berth::sim
