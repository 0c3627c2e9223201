#include "why/why.hpp"

#include "fixture.hpp"
#include "support/explanations.hpp"

namespace berth::sim {
namespace {

class WhyVolume : public VolumeTest {
 protected:
  explicit WhyVolume(const Shape& shape = {}) : VolumeTest(shape) {}

  void expect_why(const std::string& id, const std::string& outline,
                  const std::vector<std::string>& phrases = {}) {
    const why::Asker asker{
        cluster.executor.wall_time(),
        [this](std::string_view capability, std::string_view) { return capability != lacking; }};
    const Result<why::Finding> finding =
        why::explain(cluster.state(), asker, {.id = id, .namespace_ = "default"});
    ASSERT_TRUE(finding.ok()) << finding.error().message;
    const std::string words = testing::told(finding->explanation);
    EXPECT_EQ(testing::outline(finding->explanation), outline) << words;
    for (const std::string& phrase : phrases) {
      EXPECT_THAT(words, HasSubstr(phrase));
    }
  }

  void refuse(std::string_view rpc, csi::Code code = csi::Code::internal) {
    inject(rpc, {.kind = Fault::Kind::refused, .code = code});
  }

  std::string lacking;  // The one capability that the asker does not have.
};

class WhyVolumeWithLeases : public WhyVolume {
 protected:
  WhyVolumeWithLeases() : WhyVolume({.has_leases = true}) {}
};

TEST_F(WhyVolume, EachStepOnTheWayInThatFails) {
  cluster.submit({});
  for (const auto& [rpc, cause] :
       {std::pair(attach, "attach_failed"), {stage, "stage_failed"}, {publish, "mount_failed"}}) {
    refuse(rpc);
    cluster.run(30s);
    expect_why("db", fmt::format("stuck: allocations > volume > {}", cause),
               {std::string(rpc), "The next try is"});
    expect_why("data", fmt::format("stuck: {}", cause));
  }
  lift();
  cluster.run(30s);
  expect_why("db", "ok: allocations");
  expect_why("data", "ok: ok");
}

TEST_F(WhyVolume, EachStepOnTheWayOutThatFails) {
  start_on_m1();
  cluster.submit({.machine = "m2"});
  for (const auto& [rpc, causes] : {std::pair(unpublish, "volume_held > unmount_failed"),
                                    {unstage, "volume_held > unstage_failed"},
                                    {detach, "volume_attached > detach_failed"}}) {
    refuse(rpc);
    cluster.run(30s);
    expect_why("db", fmt::format("stuck: allocations > volume > {}", causes),
               {std::string(rpc), R"(node "m1")"});
    expect_why("data", fmt::format("stuck: {}", causes));
  }
}

TEST_F(WhyVolume, OneFailureIsNoAlarmUnlessItIsNotRepeated) {
  refuse(stage);
  cluster.submit({});
  ASSERT_TRUE(cluster.run_until([&] { return claim().mount.setback.failures > 0; }));
  expect_why("data", "waiting: stage_failed", {"failed once"});
  refuse(stage, csi::Code::invalid_argument);
  cluster.run(5s);
  expect_why("data", "stuck: stage_failed", {"Next: The call is repeated only when the volume is changed"});
}

TEST_F(WhyVolume, ASlowAttachTimesOutAndIsRepeated) {
  inject(attach, {.delay = 10min});
  cluster.submit({});
  cluster.run(2s);
  expect_why("data", "waiting: attaching");
  ASSERT_TRUE(cluster.run_until([&] { return attachment().setback.failures == 1; }));
  expect_why("data", "waiting: plugin_slow", {"got no answer"});
  cluster.run(1min);
  expect_why("data", "stuck: plugin_slow", {"Attaching", "The next try is"});
}

TEST_F(WhyVolume, ASlowMount) {
  inject(stage, {.delay = 25s});
  cluster.submit({});
  cluster.run(2s);
  expect_why("data", "waiting: staging");
  cluster.run(13s);
  expect_why("data", "waiting: plugin_slow", {"no answer from plugin", "for 15s"});
}

TEST_F(WhyVolume, EachCallIsNamedWhileItIsUnderWay) {
  provider.fault_for = [](const CallRecord&) { return Fault{.delay = 2s}; };
  const auto expect_during = [&](std::string_view rpc, const std::string& outline) {
    ASSERT_TRUE(cluster.run_until([&] { return provider.count(rpc) > 0; }));
    cluster.run(1s);
    expect_why("data", outline);
  };
  cluster.submit({});
  expect_during(publish, "waiting: mounting");
  cluster.run(5s);
  stop();
  expect_during(unpublish, "waiting: volume_held > unmounting");
  expect_during(unstage, "waiting: volume_held > unstaging");
  expect_during(detach, "waiting: detaching");
}

TEST_F(WhyVolume, TheQueueLeadsToWhatTheFirstWaitsFor) {
  start_on_m1();
  refuse(detach);
  stop();
  cluster.run(5s);
  for (const char* id : {"second", "third"}) {
    cluster.submit({.id = id, .machine = "m2"});
    cluster.run(1s);
  }
  expect_why("third", "stuck: allocations > volume > volume_queue > volume_attached > detach_failed");
}

TEST_F(WhyVolume, AnOfflineExpansionKeepsNewcomersOut) {
  inject("ControllerExpandVolume", {.delay = 1h});
  cluster.change_volume("data", [](CsiVolume& volume) { volume.intent = VolumeIntent::expanding_offline; });
  cluster.submit({});
  cluster.run(1s);
  expect_why("db", "waiting: allocations > volume > volume_waiting", {"it is being expanded"});
  expect_why("data", "waiting: expanding > volume_waiting");
}

TEST(WhyUnderFaults, AJobWhoseAllocationIsPendingIsNeverOk) {
  int pending = 0;
  for (uint64_t seed = 1; seed <= 5; ++seed) {
    Cluster cluster(seed, {.machines = 3, .has_leases = seed % 2 == 0});
    cluster.provider.fault_for = [&](const CallRecord&) {
      return Fault{.kind = cluster.random.below(3) == 0 ? Fault::Kind::refused : Fault::Kind::none};
    };
    for (int round = 0; round < 100; ++round) {
      Machine& machine = cluster.machine(1 + cluster.random.below(3));
      const uint64_t deed = cluster.random.below(8);
      if (deed < 2) cluster.submit({.id = deed == 0 ? "db" : "rival", .version = round});
      if (deed == 2) cluster.request("DELETE /v1/job/rival?purge=true");
      if (deed == 3) cluster.request("PUT /v1/system/gc");
      if (deed == 4) machine.crash_tasks();
      if (deed == 5) cluster.cut_off(machine);
      if (deed > 5) cluster.reconnect(machine);
      cluster.run(1ms * cluster.random.below(10'000));

      const why::Asker asker{cluster.executor.wall_time(),
                             [](std::string_view, std::string_view) { return true; }};
      std::vector<std::string> listed;
      for (const why::Finding& finding : why::explain_all(cluster.state(), asker, "default")) {
        listed.push_back(finding.explanation.subject.id);
      }
      for (const auto& [id, alloc] : cluster.state().table<Allocation>().rows()) {
        EXPECT_TRUE(why::explain(cluster.state(), asker, {.id = id}).ok());
        if (is_terminal(*alloc) || alloc->client_status != ClientStatus::pending) continue;
        ++pending;
        EXPECT_THAT(listed, Contains(alloc->job_id)) << "seed " << seed << ", round " << round;
      }
    }
  }
  EXPECT_GT(pending, 100);
}

TEST_F(WhyVolume, AStoppedJobOrADrainThatCannotLetGo) {
  start_on_m1();
  refuse(unpublish);
  cluster.request(fmt::format("PUT /v1/node/{}/drain", m1.node_id()), R"({"DrainSpec":{}})");
  cluster.run(30s);
  expect_why("m1", "stuck: node_draining > volume_held > unmount_failed");
  stop();
  cluster.run(1s);
  expect_why("db", "stuck: job_stopped > volume > volume_held > unmount_failed");
}

TEST_F(WhyVolume, AnotherJobHasItAndOthersQueue) {
  start_on_m1();
  cluster.submit({.id = "second"});
  cluster.run(1s);
  expect_why("second", "stuck: allocations > volume > volume_held > volume_in_use", {"berth job stop db"});
  expect_why("db", "ok: allocations");
  expect_why("data", "stuck: volume_held > volume_wanted > volume_in_use", {"berth job stop second"});
  lacking = "csi-read-volume";
  expect_why("second", "stuck: allocations > volume > hidden");
}

TEST_F(WhyVolume, ItsHolderIsSlowToStop) {
  start_on_m1({.in_task = "shutdown_delay = \"1h\""});
  cluster.submit({.machine = "m2", .in_task = "shutdown_delay = \"1h\""});
  cluster.run(30s);
  expect_why("db", "waiting: allocations > volume > volume_held > stopping");
}

TEST_F(WhyVolume, ADeadMount) {
  start_on_m1();
  m1.kill_plugin_and_mounts();
  cluster.run(1s);
  expect_why("db", "stuck: allocations > volume > volume_ailing", {"the mount is dead"});
}

TEST_F(WhyVolume, ASilentNodeWithoutALeaseNeedsAFence) {
  start_on_m1();
  m1.power_off();
  cluster.run(1min);
  const std::string fence = "berth node fence " + short_id(m1.node_id());
  expect_why("db", "stuck: allocations > volume > volume_held > needs_fence",
             {"does not move by itself", fence});
  expect_why("m1", "stuck: node_down > volume_held", {fence});
  lacking = "node:read";
  expect_why("data", "stuck: volume_held > hidden");
  lacking = "";

  cluster.request("PUT /v1/system/gc");
  cluster.run(1s);
  expect_why("data", "stuck: volume_held > needs_fence", {"has been removed", fence});
  ASSERT_TRUE(cluster.fence(m1).ok());
  cluster.run(5s);
  expect_why("data", "ok: ok");
}

TEST_F(WhyVolumeWithLeases, ALeaseRunsOutByItself) {
  start_on_m1();
  cluster.run(30s);
  m1.power_off();
  ASSERT_TRUE(cluster.run_until([&] { return claim().node_name == "m2"; }));
  expect_why("db", "waiting: allocations > volume > volume_held > lease_running_out", {"moves by itself"});
  ASSERT_TRUE(runs({"db@m2"}, 1min));
  cluster.run(1s);
  expect_why("db", "ok: allocations");
}

TEST_F(WhyVolume, AfterARestoreASilentNodeHoldsItBack) {
  const std::string file = cluster.save();
  m1.power_off();
  cluster.restore_on_fresh_server(file);
  cluster.run(5min);
  cluster.submit({});
  cluster.run(5s);
  expect_why("db", "stuck: allocations > volume > volume_in_doubt > roll_call", {"berth node fence"});
}

TEST_F(WhyVolume, SomebodyElseHasAttachedIt) {
  cluster.change_volume("data", [](CsiVolume& volume) { volume.foreign_attachments = {"i-123"}; });
  expect_why("data", "stuck: foreign_attachment", {"i-123"});
}

}  // namespace
}  // namespace berth::sim
