#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/plugin_host.hpp"
#include "fake_plugins.hpp"
#include "fakes.hpp"

// How a client runs CSI plugins.
namespace berth::client::testing {
namespace {

using csi::Code;
using csi::Failure;
using csi::Reach;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;
using Outcome = csi::Outcome<csi::Reply>;

class Plugins : public ::testing::Test, protected World {
 protected:
  Plugins() {
    plugin_sites = &sites;
    host.view = drivers::FileView::image;
    EXPECT_TRUE(boot().ok());
    run();
  }
  ~Plugins() override { crash(); }

  static Task plugin_task(std::string type = "monolith", Duration health_timeout = 30s,
                          std::string name = "main") {
    Task task = make_task(std::move(name));
    task.csi_plugin_config = {.id = "disks", .type = std::move(type), .health_timeout = health_timeout};
    return task;
  }

  // The plugin has no socket yet.
  FakePlugin& launch(const Task& task = plugin_task(), const std::string& alloc_id = "a1",
                     const std::string& job_type = "service") {
    Allocation alloc = make_alloc(alloc_id, job_type, {task});
    alloc.create_index = server.index;
    server.assign(std::move(alloc));
    run();
    return sites.plugins[run_id(task.name)];
  }

  FakePlugin& launch_ready(const Task& task = plugin_task(), const std::string& alloc_id = "a1") {
    FakePlugin& plugin = launch(task, alloc_id);
    plugin.listens = true;
    run(1s);
    return plugin;
  }

  std::string run_id(const std::string& task = "main") { return host.process(task).launch.run_id; }
  const Node& announced() { return server.hellos.back().node; }
  const CsiInfo& shown() { return announced().csi_node_plugins.at("disks"); }
  std::optional<NodePlugin> serving(const std::string& unanswered_by = "") {
    return client->plugins().node_plugin("disks", unanswered_by);
  }

  std::shared_ptr<std::optional<Outcome>> ask(csi::Call call, Duration deadline = 1min) {
    auto outcome = std::make_shared<std::optional<Outcome>>();
    serving()->calls->call(std::move(call), deadline,
                           [outcome](Outcome answer) { *outcome = std::move(answer); });
    executor.settle();
    return outcome;
  }

  FakePluginSites sites{executor};
};

TEST_F(Plugins, AContainerGetsItsOwnSocketDirectoryTheSharedVolumesAndTheDevices) {
  launch();
  const drivers::Launch& given = host.process("main").launch;
  EXPECT_EQ(given.env.at("CSI_ENDPOINT"), "unix:///csi/csi.sock");
  ASSERT_THAT(given.mounts, SizeIs(3));
  EXPECT_EQ(given.mounts[0].host_path, "/state/run/" + run_id());
  EXPECT_EQ(given.mounts[0].task_path, "/csi");
  EXPECT_EQ(given.mounts[1].task_path, "/local/csi");
  EXPECT_EQ(given.mounts[1].propagation, drivers::Mount::Propagation::bidirectional);
  EXPECT_EQ(given.mounts[2].task_path, "/dev");
}

TEST_F(Plugins, AJobsOwnEndpointIsKeptAndAControllerSharesNoMounts) {
  Task task = plugin_task("controller");
  task.env = {{"CSI_ENDPOINT", "unix://csi/csi.sock"}};
  launch(task);
  const drivers::Launch& given = host.process("main").launch;
  EXPECT_EQ(given.env.at("CSI_ENDPOINT"), "unix://csi/csi.sock");
  ASSERT_THAT(given.mounts, SizeIs(2));
  EXPECT_EQ(given.mounts[1].propagation, drivers::Mount::Propagation::none);
}

TEST_F(Plugins, ATaskThatSeesTheNodesFilesIsGivenTheNodesPaths) {
  host.view = drivers::FileView::host;
  Task task = plugin_task();
  task.config = {R"({"args":["--endpoint=${CSI_ENDPOINT}"]})"};
  launch_ready(task);
  const drivers::Launch& given = host.process("main").launch;
  EXPECT_THAT(given.config.text, HasSubstr("--endpoint=unix:///state/run/" + run_id() + "/csi.sock"));
  EXPECT_THAT(given.mounts, IsEmpty());
  EXPECT_EQ(serving()->volumes_dir, "/state/node/disks");
}

TEST_F(Plugins, OneThatNeedsMinutesIsLeftAloneAndNoticedWithinASecond) {
  FakePlugin& plugin = launch(plugin_task("monolith", 20min));
  run(5min);
  EXPECT_EQ(shown().state, CsiPluginState::starting);
  EXPECT_THAT(shown().health_description, HasSubstr("no socket"));
  plugin.listens = true;
  plugin.is_ready = false;
  run(14min);
  EXPECT_EQ(shown().state, CsiPluginState::starting);
  EXPECT_THAT(shown().health_description, HasSubstr("not ready"));
  EXPECT_EQ(shown().update_time, host.process("main").started_at);
  EXPECT_FALSE(serving());
  EXPECT_LT(server.hellos.size(), 10);

  plugin.is_ready = true;
  run(1s);
  EXPECT_TRUE(shown().healthy);
  EXPECT_EQ(serving()->info.id, "i-1");
  EXPECT_EQ(serving()->instance, run_id());
  EXPECT_TRUE(announced().csi_controller_plugins.at("disks").controller_info->supports_attach_detach);
  const size_t hellos = server.hellos.size();
  run(10min);
  EXPECT_THAT(server.hellos, SizeIs(hellos));
  EXPECT_THAT(host.starts(), SizeIs(1));
}

TEST_F(Plugins, OneThatMissesItsHealthTimeoutIsRestartedUnderItsPolicy) {
  sites.stderr_text = "one\ntwo\nthree\nno credentials\n";
  FakePlugin& plugin = launch(plugin_task("monolith", 8s));
  plugin.listens = true;
  plugin.faults["Probe"] = {Code::failed_precondition, "iscsid is down"};
  run(7s);
  EXPECT_EQ(shown().state, CsiPluginState::broken);
  EXPECT_THAT(shown().health_description,
              AllOf(HasSubstr("iscsid is down"), HasSubstr("no credentials"), Not(HasSubstr("\"one\""))));
  EXPECT_THAT(host.alive(), SizeIs(1));
  run(1s);
  EXPECT_THAT(host.alive(), IsEmpty());
  EXPECT_THAT(task().events,
              Contains(::testing::Field(&TaskEvent::display_message, AllOf(HasSubstr("health_timeout of 8s"),
                                                                           HasSubstr("iscsid is down")))));
  EXPECT_THAT(shown().health_description, HasSubstr("waits to be restarted"));
  run(2min);
  EXPECT_THAT(host.starts(), SizeIs(3));
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_THAT(announced().csi_node_plugins, IsEmpty());
  EXPECT_THAT(sites.prepared, IsEmpty());
}

TEST_F(Plugins, AMissedHealthTimeoutIsAFailureEvenIfThePluginExitsCleanly) {
  host.stubborn = {"main"};
  launch(plugin_task("monolith", 8s), "a1", "batch");
  run(9s);
  host.exit("main", 0);
  run();
  EXPECT_EQ(event_types().back(), "Restarting");
}

TEST_F(Plugins, TheHealthTimeoutRunsOnAcrossARestartOfTheAgent) {
  launch(plugin_task("monolith", 1min));
  run(40s);
  crash();
  ASSERT_TRUE(boot().ok());
  run(19s);
  EXPECT_THAT(host.alive(), SizeIs(1));
  run(1s);
  EXPECT_THAT(host.alive(), IsEmpty());
}

TEST_F(Plugins, OneThatBecameReadyWhileTheAgentWasAwayIsNotPunished) {
  FakePlugin& plugin = launch(plugin_task("monolith", 8s));
  crash();
  plugin.listens = true;
  run(1min);
  ASSERT_TRUE(boot().ok());
  run(1min);
  EXPECT_TRUE(shown().healthy);
  EXPECT_THAT(host.starts(), SizeIs(1));
}

TEST_F(Plugins, ARestartedAgentAnnouncesNoChangeAndNeedsNoServer) {
  FakePlugin& plugin = launch_ready();
  const CsiInfo before = shown();
  plugin.held = {"Probe"};
  crash();
  server.hellos.clear();
  ASSERT_TRUE(boot().ok());
  run(5s);
  ASSERT_THAT(server.hellos, SizeIs(1));
  EXPECT_EQ(shown(), before);

  crash();
  set_reachable(false);
  ASSERT_TRUE(boot().ok());
  run();
  EXPECT_TRUE(**ask(csi::NodeUnstageVolume{.volume = {"vol-1"}}));
}

TEST_F(Plugins, AfterARebootTheOldRunIsNeverAnnounced) {
  launch_ready();
  const std::string old_run = run_id();
  crash();
  host.lose_power();
  boot_id = "boot-2";
  server.hellos.clear();
  ASSERT_TRUE(boot().ok());
  run(1s);
  for (const protocol::Hello& hello : server.hellos) {
    EXPECT_THAT(to_json(hello.node.csi_node_plugins), Not(HasSubstr(old_run)));
  }
  EXPECT_THAT(sites.prepared, ElementsAre(run_id()));
}

TEST_F(Plugins, OneSlowProbeChangesNothing) {
  FakePlugin& plugin = launch_ready();
  const size_t hellos = server.hellos.size();
  plugin.held = {"Probe"};
  run(6s);
  plugin.held.clear();
  run(1min);
  EXPECT_THAT(server.hellos, SizeIs(hellos));
}

TEST_F(Plugins, OneThatBreaksLaterIsShownSoWithoutItsSecretsAndRecoversUnaided) {
  FakePlugin& plugin = launch_ready();
  std::vector<bool> seen;
  const Subscription watch =
      client->plugins().watch([&](const std::string&) { seen.push_back(serving().has_value()); });
  ask(csi::NodeStageVolume{.volume = {"vol-1"}, .secrets = {{"key", "hunter2"}}});
  sites.stderr_text = "login with hunter2 failed\n";
  plugin.faults["Probe"] = {Code::internal, "the array is gone"};
  run(5min);
  EXPECT_EQ(shown().state, CsiPluginState::broken);
  EXPECT_THAT(shown().health_description, HasSubstr("login with [REDACTED] failed"));
  plugin.faults.clear();
  run(1s);
  EXPECT_TRUE(shown().healthy);
  EXPECT_THAT(seen, ElementsAre(false, true));
  EXPECT_THAT(host.starts(), SizeIs(1));
}

TEST_F(Plugins, LastWordsHideTheMountFlagsOfAnyCallAndSecretsThatAreEscaped) {
  FakePlugin& plugin = launch_ready();
  ask(csi::CreateVolume{.capabilities = {{.mount_flags = {"vers=3,password=opensesame"}}},
                        .secrets = {{"key", "hunter\"2"}}});
  sites.stderr_text = R"(neither opensesame nor hunter\"2 will do)";
  plugin.faults["Probe"] = {Code::internal, "the array is gone"};
  run(5min);
  EXPECT_THAT(shown().health_description, HasSubstr("neither [REDACTED] nor [REDACTED] will do"));
}

TEST_F(Plugins, ACrashAnswersEveryCallAndTheNextRunHasItsOwnSocket) {
  FakePlugin& plugin = launch_ready();
  const std::string old_run = run_id();
  plugin.held = {"NodeStageVolume"};
  const auto sent = ask(csi::NodeStageVolume{.volume = {"vol-1"}});
  const auto queued = ask(csi::NodeUnstageVolume{.volume = {"vol-1"}});
  host.exit("main", 1);
  run();
  EXPECT_EQ(sent->value().failure().reach, Reach::unanswered);
  EXPECT_EQ(queued->value().failure().reach, Reach::not_sent);
  EXPECT_FALSE(serving());

  run(13s);
  EXPECT_THAT(sites.prepared, ElementsAre(run_id()));
  sites.plugins[run_id()].listens = true;
  run(1s);
  EXPECT_NE(serving()->instance, old_run);
  EXPECT_EQ(client->plugins().controller(old_run), nullptr);
}

TEST_F(Plugins, InAnOverlapTheNewestReadyOneServesAndTheOldOnesExitChangesNothing) {
  host.stubborn = {"old"};
  launch_ready(plugin_task("monolith", 30s, "old"));
  FakePlugin& fresh = launch(plugin_task("monolith", 30s, "new"), "a2");
  server.stop("a1");
  run(1s);
  EXPECT_EQ(shown().instance, run_id("old"));
  fresh.listens = true;
  run(1s);
  EXPECT_EQ(shown().instance, run_id("new"));
  const size_t hellos = server.hellos.size();
  run(10s);
  EXPECT_THAT(host.alive(), ElementsAre("new"));
  EXPECT_THAT(server.hellos, SizeIs(hellos));
  EXPECT_EQ(serving()->instance, run_id("new"));
}

TEST_F(Plugins, InAnOverlapAnUnansweredCallIsRepeatedToTheOldOneUntilThatHasExited) {
  host.stubborn = {"old"};
  launch_ready(plugin_task("monolith", 30s, "old"));
  const std::string old = run_id("old");
  launch_ready(plugin_task("monolith", 30s, "new"), "a2");
  server.stop("a1");
  run(1s);
  EXPECT_EQ(serving()->instance, run_id("new"));
  EXPECT_EQ(serving(old)->instance, old);

  std::vector<std::string> seen;
  const Subscription watch =
      client->plugins().watch([&](const std::string&) { seen.push_back(serving(old)->instance); });
  run(10s);
  EXPECT_THAT(seen, ElementsAre(run_id("new")));
}

TEST_F(Plugins, InAnOverlapAControllerThatMayStillBeWorkingStaysListed) {
  host.stubborn = {"old"};
  FakePlugin& old = launch_ready(plugin_task("monolith", 30s, "old"));
  old.held = {"ControllerPublishVolume"};
  ask(csi::ControllerPublishVolume{.volume = {"vol-1"}}, 1s);
  launch_ready(plugin_task("monolith", 30s, "new"), "a2");
  server.stop("a1");
  run(1s);
  EXPECT_EQ(announced().csi_controller_plugins.at("disks").instance, run_id("old"));
  EXPECT_EQ(shown().instance, run_id("new"));
  run(10s);
  EXPECT_EQ(announced().csi_controller_plugins.at("disks").instance, run_id("new"));
}

TEST_F(Plugins, CallsAboutOneVolumeGoOneAtATimeAndTheWaitCountsTowardsTheDeadline) {
  FakePlugin& plugin = launch_ready();
  plugin.held = {"ControllerPublishVolume"};
  plugin.volume_calls.clear();
  const auto first = ask(csi::ControllerPublishVolume{.volume = {"vol-1"}}, 10s);
  const auto impatient = ask(csi::NodeStageVolume{.volume = {"vol-1"}}, 5s);
  const auto patient = ask(csi::NodeUnstageVolume{.volume = {"vol-1"}});
  ask(csi::NodePublishVolume{.volume = {"vol-2"}});
  EXPECT_THAT(plugin.volume_calls, ElementsAre("ControllerPublishVolume", "NodePublishVolume"));
  run(5s);
  EXPECT_EQ(impatient->value().failure().reach, Reach::not_sent);
  EXPECT_FALSE(patient->has_value());
  run(5s);
  EXPECT_EQ(first->value().failure().reach, Reach::unanswered);
  EXPECT_THAT(plugin.volume_calls,
              ElementsAre("ControllerPublishVolume", "NodePublishVolume", "NodeUnstageVolume"));
}

TEST_F(Plugins, AnAttachOrDetachIsNotSentLongAfterTheServerAskedForIt) {
  FakePlugin& plugin = launch_ready();
  plugin.held = {"NodeStageVolume"};
  plugin.volume_calls.clear();
  ask(csi::NodeStageVolume{.volume = {"vol-1"}}, 30s);
  const auto attach = ask(csi::ControllerPublishVolume{.volume = {"vol-1"}});
  const auto detach = ask(csi::ControllerUnpublishVolume{.volume = {"vol-1"}});
  run(1min);
  EXPECT_EQ(attach->value().failure().reach, Reach::not_sent);
  EXPECT_EQ(detach->value().failure().reach, Reach::not_sent);
  EXPECT_THAT(plugin.volume_calls, ElementsAre("NodeStageVolume"));
}

TEST_F(Plugins, VendorsMayLeaveOutWhatTheyDoNotNeed) {
  FakePlugin& plugin = launch();
  for (const char* rpc : {"Probe", "ControllerGetCapabilities", "NodeGetInfo"}) {
    plugin.faults[rpc] = {Code::unimplemented};
  }
  plugin.faults["GetPluginInfo"] = {Code::unavailable, "Driver is missing version"};
  plugin.listens = true;
  run(1s);
  EXPECT_EQ(serving()->info.id, "n1");
  EXPECT_FALSE(announced().csi_controller_plugins.at("disks").requires_controller_plugin);
}

TEST_F(Plugins, AnEmptyNodeIdIsNeverTakenUp) {
  FakePlugin& plugin = launch();
  plugin.node_id = "";
  plugin.listens = true;
  run(2s);
  EXPECT_FALSE(serving());
  EXPECT_THAT(shown().health_description, HasSubstr("no ID for the node"));
}

TEST_F(Plugins, ABuiltInOneIsNeverProbedAndGivesWayToAJobOfItsId) {
  FakePlugin built_in;
  client->plugins().add_built_in({.plugin_id = "disks", .node_info = CsiNodeInfo{.id = "here"}},
                                 connect_to(built_in, executor));
  built_in.faults["Probe"] = {Code::internal};
  run(1min);
  EXPECT_EQ(serving()->info.id, "here");
  launch();
  EXPECT_FALSE(serving());
  server.stop("a1");
  run();
  EXPECT_EQ(shown().node_info->id, "here");
}

}  // namespace
}  // namespace berth::client::testing
