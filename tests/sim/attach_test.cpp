#include "fixture.hpp"

namespace berth::sim {
namespace {

using enum Fault::Kind;
using Attach = VolumeTest;

TEST_F(Attach, CallsGoUpAndDownInTheOrderOfTheSpecification) {
  start_on_m1();
  stop();
  expect_released();
  EXPECT_THAT(provider.history(),
              ElementsAre("ControllerPublishVolume vol-data m1", "NodeStageVolume vol-data m1",
                          "NodePublishVolume vol-data m1", "NodeUnpublishVolume vol-data m1",
                          "NodeUnstageVolume vol-data m1", "ControllerUnpublishVolume vol-data m1"));
}

TEST_F(Attach, ASlowDetachIsFinishedBeforeARerunAttaches) {
  start_on_m1({.machine = "m1"});
  inject(detach, {.delay = 50s}, 1);  // Past its deadline, too.
  stop();
  cluster.run(1s);
  cluster.submit({.machine = "m1"});
  cluster.run(40s);
  EXPECT_THAT(claim().waits_for, HasSubstr("being detached from node \"m1\""));
  EXPECT_EQ(provider.count(attach), 1U);
  EXPECT_TRUE(runs({"db@m1"}, 1min));
}

TEST_F(Attach, AnUpdateReusesTheAttachmentAndKeepsItsPlaceBeforeAWaitingJob) {
  start_on_m1();
  cluster.submit({.id = "rival"});
  cluster.run(1s);
  const std::string old = claim().alloc_id;
  cluster.submit({.version = 2});
  cluster.run(5s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_NE(claim().alloc_id, old);
  EXPECT_EQ(provider.count(detach), 0U);
}

TEST_F(Attach, AnAttachThatReportsAnErrorButHappenedIsUndone) {
  inject(attach, {denied});
  cluster.submit({});
  cluster.run(5s);
  EXPECT_THAT(events(), HasSubstr("ControllerPublishVolume failed with INTERNAL"));
  EXPECT_EQ(allocation().client_status, ClientStatus::pending);
  stop();
  expect_released();
}

TEST_F(Attach, AnAttachThatTimedOutIsAnsweredBeforeItsDetachIsSent) {
  inject(attach, {.delay = 100s}, 1);
  cluster.submit({});
  cluster.run(30s);
  stop();
  cluster.run(60s);
  EXPECT_EQ(provider.count(detach), 0U);
  cluster.run(10s);
  expect_released(30s);
}

TEST_F(Attach, APurgedAndCollectedJobRunsAgainWithNoHelp) {
  start_on_m1();
  inject(detach, {refused});
  cluster.request("DELETE /v1/job/db?purge=true");
  cluster.run(2s);
  cluster.request("PUT /v1/system/gc");
  cluster.run(2s);
  EXPECT_EQ(cluster.state().table<Allocation>().size(), 0U);
  cluster.submit({.machine = "m2"});
  cluster.run(2s);
  EXPECT_THAT(events(), HasSubstr("detached from node \"m1\": ControllerUnpublishVolume failed"));
  lift();
  EXPECT_TRUE(runs({"db@m2"}, 30s));
}

TEST_F(Attach, AFailedAllocationUnwindsLikeAStoppedOne) {
  start_on_m1();
  inject(detach, {refused}, 1);
  m1.host.start_failure =
      drivers::RunEnd{.kind = drivers::RunEnd::Kind::failed_to_start, .problem = "broken"};
  m1.crash_tasks();
  EXPECT_TRUE(runs({"db@m2"}));
  EXPECT_EQ(provider.count(detach), 2U);
}

TEST_F(Attach, AFinishedBatchJobLetsGo) {
  m1.host.short_lived = m2.host.short_lived = {"db"};
  cluster.submit({.type = "batch"});
  cluster.run(1s);
  EXPECT_EQ(provider.count(publish), 1U);
  expect_released();
}

TEST_F(Attach, OfTwoJobsOneRunsAndTheOtherWaitsAndTakesOver) {
  cluster.add_volume("alias", "vol-data");
  start_on_m1();
  cluster.submit({.id = "rival", .volumes = {"alias"}, .machine = "m2"});
  cluster.run(1h);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m1"));
  EXPECT_THAT(events("rival"), HasSubstr("of job \"db\" holds it on node \"m1\""));
  EXPECT_EQ(cluster.state().table<Allocation>().size(), 2U);
  stop();
  EXPECT_TRUE(runs({"rival@m2"}, 1s));
}

TEST_F(Attach, AttachesToOneNodeGoOneAtATimeAndHoldUpNoOtherNode) {
  for (const char* volume : {"a", "b", "c"}) {
    cluster.add_volume(volume);
  }
  inject(attach, {.delay = 1h}, 1);
  cluster.submit({.id = "hung", .volumes = {"a"}, .machine = "m1"});
  cluster.run(1s);
  cluster.submit({.id = "near", .volumes = {"b"}, .machine = "m1"});
  cluster.submit({.id = "far", .volumes = {"c"}, .machine = "m2"});
  cluster.run(10s);
  EXPECT_THAT(cluster.who(), ElementsAre("far@m2"));
  EXPECT_TRUE(runs({"far@m2", "near@m1"}, 11s));

  std::set<std::string> controllers;
  for (const CallRecord& call : provider.calls) {
    if (call.rpc == attach) controllers.insert(call.instance);
  }
  EXPECT_THAT(controllers, SizeIs(1));
}

TEST_F(Attach, AttachesThatHangDoNotStarveAnotherToTheirNode) {
  provider.fault_for = [](const CallRecord& call) {
    const bool hangs = call.rpc == attach && call.disk.starts_with("vol-hung");
    return hangs ? Fault{.kind = reply_lost} : Fault();
  };
  for (const char* id : {"hung1", "hung2", "hung3", "a", "b", "c", "d", "e"}) {
    cluster.add_volume(id);
    cluster.submit({.id = id, .volumes = {id}, .machine = "m1"});
    cluster.run(100ms);
  }
  EXPECT_TRUE(cluster.run_until([&] { return cluster.who().size() == 5; }, 61s));
}

TEST_F(Attach, AReplacementThatMovesQueuesAnewIfItSharesOneOfSeveralVolumes) {
  cluster.add_volume("cache");
  JobPlan plan{.volumes = {"data", "cache"}, .mode = "multi-node-single-writer", .machine = "m1"};
  cluster.submit(plan);
  ASSERT_TRUE(runs({"db@m1", "db@m1"}));
  const uint64_t rank = claim().rank;
  plan.version = 2;
  cluster.submit(plan);
  cluster.run(5s);
  EXPECT_EQ(claim().rank, rank);
  plan.machine = "m2";
  cluster.submit(plan);
  EXPECT_TRUE(runs({"db@m2", "db@m2"}));
  EXPECT_GT(claim().rank, rank);
}

TEST_F(Attach, RetriesBackOffAndStartAgainAtOnceWhenThePluginReturns) {
  start_on_m1();
  inject(detach, {refused});
  stop();
  cluster.run(2min);
  EXPECT_LT(provider.count(detach), 15U);
  EXPECT_GT(attachment().setback.next_retry, cluster.executor.wall_time());
  const size_t tries = provider.count(detach);
  cluster.run_until([&] { return provider.count(detach) > tries; });
  cluster.run(1s);
  lift();
  m1.restart_plugin();
  m2.restart_plugin();
  expect_released();
}

TEST_F(Attach, ARefusedRequestIsRepeatedOnlyOnceItHasChanged) {
  inject(attach, {.kind = refused, .code = csi::Code::invalid_argument}, 1);
  cluster.submit({.machine = "m1"});
  cluster.run(10min);
  EXPECT_EQ(provider.count(attach), 1U);
  cluster.change_volume("data", [](CsiVolume& volume) { volume.context["zone"] = "b"; });
  EXPECT_TRUE(runs({"db@m1"}, 1s));
}

TEST_F(Attach, ADiskThatNeverExistedIsNotHeldForever) {
  provider.fault_for = [](const CallRecord&) { return Fault{.kind = refused, .code = csi::Code::not_found}; };
  cluster.submit({});
  cluster.run(5s);
  stop();
  expect_released();
}

TEST_F(Attach, ADetachThatCannotVouchIsRepeatedUntilTheOperatorDoes) {
  start_on_m1();
  inject(detach, {.kind = denied, .code = csi::Code::not_found});
  stop();
  cluster.run(5min);
  EXPECT_EQ(attachment().step, AttachStep::detaching);
  EXPECT_THAT(cluster.detach("data", m1).error().message, HasSubstr("-force"));
  EXPECT_TRUE(cluster.detach("data", m1, true).ok());
  expect_released();
}

TEST_F(Attach, TheDetachKeepsItsSecretsWhenTheVolumeIsForgotten) {
  start_on_m1();
  inject(detach, {refused});
  stop();
  cluster.run(1s);
  cluster.request("DELETE /v1/volume/csi/data?force=true");
  cluster.run(20s);
  ASSERT_EQ(cluster.volume(), nullptr);
  lift();
  expect_released(30s);
  EXPECT_EQ(std::get<csi::ControllerUnpublishVolume>(provider.calls.back().call).secrets.at("key"),
            "hunter2");
}

// The server is killed after each of the callbacks of a release in turn.
TEST(ServerCrash, AReleaseIsResumedAtOnceFromAnyStep) {
  bool was_under_way = true;
  for (int steps = 0; was_under_way; steps += 2) {
    Cluster cluster(1, {.machines = 1});
    cluster.submit({});
    cluster.run(1s);
    cluster.request("DELETE /v1/job/db");
    ASSERT_TRUE(cluster.run_until([&] { return cluster.who().empty(); }));
    for (int step = 0; step < steps; ++step) {
      cluster.step();
    }
    was_under_way = !volume_leftovers(cluster).empty();
    cluster.kill_servers();
    cluster.start_servers();
    cluster.run(1s);
    ASSERT_THAT(volume_leftovers(cluster), IsEmpty()) << steps;
    ASSERT_THAT(cluster.chronicle.violations, IsEmpty()) << steps;
  }
}

TEST_F(Attach, TheProvidersListExposesADetachThatWasOnlyPretended) {
  start_on_m1();
  inject(detach, {pretended}, 1);
  stop();
  expect_released(10s);
  EXPECT_EQ(provider.count(detach), 2U);
}

TEST_F(Attach, TheProvidersListExposesAnAttachThatWasOnlyPretended) {
  inject(attach, {pretended}, 1);
  cluster.submit({.machine = "m1"});
  EXPECT_TRUE(runs({"db@m1"}, 2min));
}

TEST_F(Attach, SomeoneElsesAttachmentIsOnlyReported) {
  provider.attached["vol-data"].insert("rescue-host");
  cluster.run(2min);
  EXPECT_THAT(cluster.volume()->foreign_attachments, ElementsAre("rescue-host"));
  EXPECT_EQ(provider.count(detach), 0U);
}

// Whichever machine is the controller is paused with the detach unread.
TEST(StaleCall, IsRefusedByAnAgentThatHasBeenMarkedDown) {
  Cluster cluster(1, {.machines = 3});
  cluster.submit({});
  cluster.run(2s);
  const std::string controller = cluster.provider.calls.front().instance.substr(0, 2);
  JobPlan plan{.machine = controller == "m1" ? "m2" : "m1"};
  cluster.submit(plan);
  cluster.run(2s);
  std::ranges::find(cluster.machines, controller, &Machine::name)->agent.pause(40s);
  cluster.request("DELETE /v1/job/db");
  cluster.run(25s);
  cluster.submit(plan);
  cluster.run(30s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@" + plan.machine));
  EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
}

TEST(SharedOnOneNode, IsNotTiedToTheNodeOfAUserInAnotherMode) {
  Cluster cluster(1, {});
  cluster.submit({.memory_mb = machine_memory_mb});
  cluster.run(1s);
  cluster.submit({.id = "pair", .mode = "single-node-multi-writer", .count = 2});
  cluster.run(1s);
  EXPECT_EQ(cluster.state().table<CsiClaim>().size(), 3U);
}

}  // namespace
}  // namespace berth::sim
