#include "base/log.hpp"
#include "fixture.hpp"
#include "volumes/mount_rules.hpp"

namespace berth::sim {
namespace {

using enum Fault::Kind;
using Mount = VolumeTest;

const std::string shared = "multi-node-multi-writer";

TEST_F(Mount, NoTimerDetachesUnderABusyMount) {
  start_on_m1();
  inject(unpublish, {refused});
  stop();
  cluster.run(10min);
  EXPECT_EQ(provider.count(detach) + provider.count(unstage), 0U);
  EXPECT_EQ(claim().mount.step, MountStep::unpublishing);
  EXPECT_THAT(claim().mount.setback.error, HasSubstr("NodeUnpublishVolume failed"));
  lift();
  expect_released(21s);
}

TEST_F(Mount, OnlyAnOperatorsForceGetsPastAnUnmountThatKeepsFailing) {
  m1.host.stubborn = {"db"};
  start_on_m1({.in_task = "kill_timeout = \"30s\""});
  inject(unpublish, {refused}, 1'000'000, "m1");
  stop();
  cluster.submit({.id = "next", .machine = "m2"});
  cluster.run(20s);
  EXPECT_FALSE(cluster.detach("data", m1, true).ok());  // Its task still runs.

  cluster.run(20s);
  m1.mounts.table.clear();
  cluster.run(1min);
  EXPECT_THAT(cluster.who(), IsEmpty());
  EXPECT_THAT(cluster.detach("data", m1).error().message, HasSubstr("-force"));
  EXPECT_THAT(*cluster.detach("data", m1, true), HasSubstr("on your word"));
  EXPECT_TRUE(runs({"next@m2"}, 1s));

  lift();
  stop("next");
  expect_released(21s);
}

TEST_F(Mount, ReleaseWaitsForTheProcessesNotForTheServer) {
  m1.host.stubborn = {"db"};
  start_on_m1({.in_task = "kill_timeout = \"30s\""});
  cluster.request("DELETE /v1/job/db?purge=true");
  cluster.run(5s);
  cluster.request("PUT /v1/system/gc");
  cluster.run(20s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_EQ(provider.count(unpublish), 0U);
  expect_released(6s);
}

TEST_F(Mount, ManyAllocationsOfOneVolumeAreStagedOnceAndAbortedOnlyDelays) {
  inject(publish, {.kind = refused, .code = csi::Code::aborted}, 3);
  cluster.submit({.mode = shared, .count = 8, .machine = "m1"});
  EXPECT_TRUE(runs(std::vector<std::string>(8, "db@m1")));
  EXPECT_EQ(provider.count(stage), 1U);
  EXPECT_EQ(cluster.state().table<Allocation>().size(), 8U);
  stop();
  expect_released();
}

// The newcomer is submitted after each of the callbacks of the other's departure in turn.
TEST(SharedMount, IsNeverUnstagedBeneathANewcomer) {
  for (int steps = 0; steps < 120; steps += 3) {
    Cluster cluster(1, {.machines = 1});
    cluster.submit({.id = "leaver", .mode = shared});
    cluster.run(1s);
    cluster.request("DELETE /v1/job/leaver");
    for (int step = 0; step < steps; ++step) {
      cluster.step();
    }
    cluster.submit({.id = "newcomer", .mode = shared});
    cluster.run(2s);
    ASSERT_THAT(cluster.who(), ElementsAre("newcomer@m1")) << steps;
    ASSERT_THAT(cluster.machine(1).mounts.table, SizeIs(2)) << steps;
    ASSERT_THAT(cluster.chronicle.violations, IsEmpty()) << steps;
  }
}

TEST_F(Mount, ANeighboursBusyMountDoesNotHoldUpANewcomer) {
  start_on_m1({.mode = shared});
  inject(unpublish, {refused});
  stop();
  cluster.run(1min);
  cluster.submit({.id = "next", .mode = shared, .machine = "m1"});
  EXPECT_TRUE(runs({"next@m1"}, 1s));
}

TEST_F(Mount, APublishThatMountedNothingStartsNoTask) {
  inject(publish, {pretended});
  cluster.submit({.machine = "m1"});
  cluster.run(5s);
  EXPECT_THAT(events(), HasSubstr("reported success, but the node sees no mount"));
  lift();
  EXPECT_TRUE(runs({"db@m1"}));
}

TEST_F(Mount, AnUnpublishThatLeftTheMountReleasesNothing) {
  start_on_m1();
  inject(unpublish, {pretended}, 3);
  stop();
  expect_released(5s);
  EXPECT_EQ(provider.count(unpublish), 4U);
}

TEST_F(Mount, ADeadMountIsReportedAndARestartGetsAFreshOne) {
  start_on_m1();
  m1.kill_plugin_and_mounts();
  cluster.run(1s);
  EXPECT_THAT(claim().mount.ailment, HasSubstr("berth alloc restart"));
  EXPECT_THAT(events(), HasSubstr("the mount is dead"));
  EXPECT_THAT(m1.host.starts(), SizeIs(1));

  m1.crash_tasks();
  cluster.run(3s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_EQ(provider.count(stage), 2U);
  EXPECT_EQ(claim().mount.ailment, "");
}

TEST(MountThatDiesHalfMade, IsUndoneAndMadeAfresh) {
  for (const std::string_view rpc : {stage, publish}) {
    for (const Fault::Kind kind : {Fault::Kind::refused, Fault::Kind::denied}) {
      Cluster cluster(1, {.machines = 1, .stages = rpc == stage || kind == Fault::Kind::refused});
      cluster.provider.stumbles_over_dead_mounts = true;
      cluster.provider.fault_for = [&](const CallRecord& call) {
        return call.rpc == rpc ? Fault{kind} : Fault();
      };
      cluster.submit({});
      cluster.run(1s);
      cluster.provider.fault_for = [](const CallRecord&) { return Fault(); };
      cluster.machine(1).kill_plugin_and_mounts();
      cluster.run(5s);
      EXPECT_THAT(cluster.who(), ElementsAre("db@m1")) << rpc << " " << to_string(kind);
      EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
    }
  }
}

TEST_F(Mount, ATaskNeverRestartsOnAMountThatHasVanished) {
  start_on_m1();
  m1.mounts.table.clear();
  m1.crash_tasks();
  cluster.run(3s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_EQ(provider.count(publish), 2U);
}

TEST_F(Mount, AStagingThatHasVanishedIsMadeAgainBeforeAPublish) {
  inject(publish, {refused});
  cluster.submit({.machine = "m1"});
  cluster.run(2s);
  m1.mounts.table.clear();
  const size_t publishes = provider.count(publish);
  lift();
  EXPECT_TRUE(runs({"db@m1"}));
  EXPECT_EQ(provider.count(stage), 2U);
  EXPECT_EQ(provider.count(publish), publishes + 1);
}

TEST_F(Mount, ExpansionGetsThePathsOfTheMountAndIsRetried) {
  start_on_m1();
  inject("NodeExpandVolume", {refused});
  cluster.change_volume("data", [](CsiVolume& volume) { volume.pending_node_capacity = 4096; });
  cluster.run(5s);
  EXPECT_EQ(cluster.volume()->pending_node_capacity, 4096);
  EXPECT_THAT(claim().mount.setback.error, HasSubstr("NodeExpandVolume"));
  lift();
  ASSERT_TRUE(cluster.run_until([&] { return cluster.volume()->pending_node_capacity == 0; }));

  const auto last = [&](std::string_view rpc) {
    return std::ranges::find(provider.calls.rbegin(), provider.calls.rend(), rpc, &CallRecord::rpc)->call;
  };
  const auto published = std::get<csi::NodePublishVolume>(last(publish));
  const auto expanded = std::get<csi::NodeExpandVolume>(last("NodeExpandVolume"));
  EXPECT_EQ(expanded.volume_path, published.target_path);
  EXPECT_EQ(expanded.staging_path, published.staging_path);
  EXPECT_EQ(expanded.range.required_bytes, 4096);
  EXPECT_THAT(m1.host.starts(), SizeIs(1));
}

TEST_F(Mount, ARestartedAgentKeepsTaskAndMountWithoutAServer) {
  start_on_m1();
  cluster.kill_servers();
  m1.kill_agent();
  m1.start_agent();
  cluster.run(1min);
  EXPECT_THAT(m1.host.starts(), SizeIs(1));

  m1.crash_tasks();
  cluster.run(3s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  cluster.start_servers();
  cluster.run(1min);
  EXPECT_THAT(provider.history(), SizeIs(3));
  EXPECT_EQ(claim().mount.usage, (VolumeUsage{1000, 250}));
}

TEST_F(Mount, AfterARebootTheVolumeIsMountedAgainButOnlyOnAServersWord) {
  start_on_m1();
  cluster.kill_servers();
  m1.power_off();
  m1.start_agent();
  cluster.run(1min);
  EXPECT_THAT(m1.mounts.table, IsEmpty());
  cluster.start_servers();
  EXPECT_TRUE(runs({"db@m1"}));
  EXPECT_EQ(provider.count(attach), 1U);
}

TEST_F(Mount, MountsWhoseRecordsAreDamagedAreFoundAndUndone) {
  start_on_m1();
  m1.kill_agent();
  for (const char* table : {"client_mounts", "client_allocation_states"}) {
    for (auto& [key, value] : m1.disk.at(table)) {
      value.assign(value.size(), '\0');
    }
  }
  m1.start_agent();
  cluster.run(1s);
  EXPECT_EQ(provider.count(unstage), 1U);
  stop();
  expect_released();
}

TEST_F(Mount, ADirectoryThatNobodyHasARecordOfIsRemovedOrElseLogged) {
  start_on_m1();
  m1.kill_agent();
  m1.disk.erase("client_mounts");
  m1.mounts.table["/csi/cloud/staging/forgotten/mount"] = {"vol-old"};
  m1.mounts.directories.insert(
      {"/csi/cloud/staging/forgotten/mount", "/csi/cloud/per-alloc/empty", "/csi/cloud/the/plugins/own"});
  std::vector<std::string> errors;
  log::set_sink([&](log::Level level, std::string_view text) {
    if (level == log::Level::error) errors.emplace_back(text);
  });
  m1.start_agent();
  cluster.run(1s);
  log::set_sink(nullptr);
  EXPECT_THAT(errors, ElementsAre(HasSubstr("staging/forgotten/mount is still mounted")));
  EXPECT_FALSE(m1.mounts.exists("/csi/cloud/per-alloc/empty"));
  EXPECT_TRUE(m1.mounts.exists("/csi/cloud/the/plugins/own"));
}

TEST(MountRules, AnUnansweredUnstageStaysWithItsInstanceUntilThatAnswersOrIsGone) {
  using namespace volumes;
  const NodeStep step{NodeAction::unstage};
  const auto attempt = [&](const MountRecord& record, csi::Reach reach) {
    return after_step(before_step(record, step, "old"), record, step, csi::Failure{.reach = reach});
  };
  const MountRecord record = attempt({.staging = Progress::made}, csi::Reach::unanswered);
  EXPECT_EQ(release_claims(record, {}).unanswered_by, "old");
  EXPECT_EQ(release_claims(record, {.plugin = CsiNodeInfo(), .instance = "old"}).unanswered_by, "old");
  EXPECT_EQ(attempt(record, csi::Reach::not_sent).unanswered_by, "old");
  EXPECT_EQ(attempt(record, csi::Reach::answered).unanswered_by, "");
  EXPECT_EQ(release_claims(record, {.plugin = CsiNodeInfo(), .instance = "new"}).unanswered_by, "");
}

TEST_F(Mount, TheNodeStoresNoSecret) {
  start_on_m1();
  EXPECT_THAT(to_json(m1.disk), Not(HasSubstr("hunter2")));
  EXPECT_EQ(std::get<csi::NodeStageVolume>(provider.calls.at(1).call).secrets.at("key"), "hunter2");
}

}  // namespace
}  // namespace berth::sim
