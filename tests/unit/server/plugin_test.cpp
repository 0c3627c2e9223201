#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "csi/codec.hpp"
#include "harness.hpp"
#include "model/plugin_status.hpp"
#include "server/controller_calls.hpp"
#include "server/edit.hpp"
#include "server/plugin_health.hpp"

namespace berth::server {
namespace {

using csi::Reach;
using Outcome = csi::Outcome<csi::Reply>;

CsiInfo ready_instance(std::string instance) {
  return {.plugin_id = "disks",
          .alloc_id = "some-allocation",
          .instance = std::move(instance),
          .provider = "disks.example.com",
          .healthy = true,
          .state = CsiPluginState::ready,
          .requires_controller_plugin = true};
}

class Plugins : public ServerTest {
 protected:
  static std::string plugin_job(const std::string& role, const std::string& type, int count = 1,
                                const std::string& settings = R"(id = "disks")") {
    return replace_all(job_file("plugin", count, "", type), "resources {",
                       fmt::format("csi_plugin {{\n{}\ntype = \"{}\"\n}}\nresources {{", settings, role));
  }

  ScriptedNode& add_controller(const std::string& instance) {
    ScriptedNode& node = add_node();
    CsiInfo& info = node.hello.node.csi_controller_plugins["disks"] = ready_instance(instance);
    info.controller_info = {.supports_attach_detach = true};
    node.connect(*server);
    return node;
  }

  void run_node_plugin(ScriptedNode& node) {
    (node.hello.node.csi_node_plugins["disks"] = ready_instance("node")).node_info.emplace();
    node.connect(*server);
  }

  PluginCounts counts() { return *from_json<PluginCounts>(call("GET /v1/plugin/csi/disks").body); }
  Ref<CsiPlugin> record() { return state().find<CsiPlugin>("disks"); }

  std::string chosen(const std::string& unanswered_by = "") {
    const Result<Controller> controller = server->controller_calls().choose("disks", unanswered_by);
    return controller ? controller->instance : controller.error().message;
  }

  // Leaves the executor to the test.
  void begin_attach() {
    server->controller_calls().choose("disks")->calls->call(
        csi::ControllerPublishVolume{.volume = {"vol-1"}, .secrets = {{"key", "hush"}}}, 3s,
        [this](Outcome answer) { outcome = std::move(answer); });
  }

  std::optional<Outcome> outcome;
};

TEST_F(Plugins, CountsFollowChangesOfTypeAndCountAndTheLossOfNodes) {
  ScriptedNode& first = add_node();
  ScriptedNode& second = add_node();
  submit(plugin_job("node", "system"));
  EXPECT_EQ(counts(), (PluginCounts{.nodes_expected = 2}));
  run_node_plugin(first);
  run_node_plugin(second);
  EXPECT_EQ(counts(), (PluginCounts{.nodes_healthy = 2, .nodes_expected = 2}));

  second.go_silent();
  executor.advance(30s);
  EXPECT_EQ(counts(), (PluginCounts{.nodes_healthy = 1, .nodes_expected = 1}));
  EXPECT_FALSE(from_json<CsiPluginInstances>(call("GET /v1/plugin/csi/disks").body)
                   ->nodes.at(second.hello.node.id)
                   .healthy);
  second.connect(*server);
  EXPECT_EQ(counts(), (PluginCounts{.nodes_healthy = 2, .nodes_expected = 2}));

  call("DELETE /v1/job/plugin?purge=true");
  EXPECT_EQ(counts(), (PluginCounts{.nodes_healthy = 2}));
  submit(plugin_job("monolith", "service", 3));
  EXPECT_EQ(counts(), (PluginCounts{.controllers_expected = 3, .nodes_healthy = 2, .nodes_expected = 3}));
  submit(plugin_job("controller", "service", 1));
  restart();
  EXPECT_EQ(counts(), (PluginCounts{.controllers_expected = 1, .nodes_healthy = 2}));
}

TEST_F(Plugins, AFailedInstanceOfASystemJobIsStillExpected) {
  ScriptedNode& node = add_node();
  submit(plugin_job("node", "system"));
  node.report(live("plugin").at(0)->id, ClientStatus::failed);
  EXPECT_EQ(counts(), (PluginCounts{.nodes_expected = 1}));
}

TEST_F(Plugins, AControllerIsRequiredOnlyIfOneIsDeclaredOrHasBeenSeen) {
  run_node_plugin(add_node());
  EXPECT_FALSE(record()->controller_required);
  submit(plugin_job("controller", "service"));
  EXPECT_TRUE(record()->controller_required);
  call("DELETE /v1/job/plugin");
  EXPECT_FALSE(record()->controller_required);

  ScriptedNode& node = add_controller("one");
  node.hello.node.csi_controller_plugins.clear();
  node.connect(*server);
  EXPECT_TRUE(record()->controller_required);
  EXPECT_TRUE(record()->controller->supports_attach_detach);
}

TEST_F(Plugins, ARecordIsCollectedAnHourAfterItsLastUse) {
  submit(plugin_job("node", "system"));
  executor.advance(2h);
  call("DELETE /v1/job/plugin");
  executor.advance(55min);
  EXPECT_THAT(ids("/v1/plugins?type=csi&prefix=di"), ElementsAre("disks"));
  executor.advance(11min);
  EXPECT_EQ(call("GET /v1/plugin/csi/disks").status, 404);
}

TEST_F(Plugins, ABlockingQueryEndsWhenAnInstanceBecomesHealthy) {
  ScriptedNode& node = add_node();
  submit(plugin_job("node", "system"));
  const std::string index = call("GET /v1/plugin/csi/disks").headers.at("X-Nomad-Index");
  const Exchange waiting = begin("GET /v1/plugin/csi/disks?index=" + index);
  EXPECT_FALSE(waiting->ended);
  run_node_plugin(node);
  EXPECT_THAT(waiting->response.body, HasSubstr(R"("NodesHealthy":1)"));
}

TEST_F(Plugins, SettingsThatCannotWorkAreRefused) {
  const auto refusal = [this](const std::string& settings) {
    return call("PUT /v1/jobs", request_for(plugin_job("node", "system", 1, settings))).body;
  };
  EXPECT_THAT(refusal(R"(id = "../etc")"), HasSubstr("cannot name a directory"));
  EXPECT_THAT(refusal("id = \"a\"\nmount_dir = \"/\""), HasSubstr("mount_dir cannot be the task's root"));
  EXPECT_THAT(refusal("id = \"a\"\nstage_publish_base_dir = \"/csi/x\""),
              HasSubstr("neither may lie in the other"));
}

TEST_F(Plugins, TheSameControllerIsChosenUnlessAnotherMayStillBeWorking) {
  EXPECT_THAT(chosen(), HasSubstr("none is running"));
  ScriptedNode& first = add_controller("one");
  ScriptedNode& second = add_controller("two");
  EXPECT_EQ(chosen(), "one");
  EXPECT_EQ(chosen("two"), "two");
  EXPECT_EQ(chosen("one that has exited"), "one");

  restart();
  first.connect(*server);
  EXPECT_THAT(chosen("two"), HasSubstr("may still be working"));
  second.go_silent();
  int changes = 0;
  const Subscription watch = server->controller_calls().watch([&](const std::string&) { ++changes; });
  executor.advance(1min);
  EXPECT_EQ(changes, 1);
  EXPECT_EQ(chosen("two"), "one");
}

TEST_F(Plugins, ACallReachesTheNamedInstanceWithItsSecrets) {
  add_controller("one").answer = [](const Request& request) {
    EXPECT_THAT(request.target, HasSubstr("instance=one"));
    const auto asked = std::get<csi::ControllerPublishVolume>(*csi::decode_call(request.body));
    return json_response(csi::encode_outcome(csi::Reply(csi::Published{asked.secrets})));
  };
  begin_attach();
  executor.settle();
  EXPECT_EQ(std::get<csi::Published>(*outcome.value()).publish_context.at("key"), "hush");
}

TEST_F(Plugins, ACallToAnInstanceThatIsGoneWasNotSent) {
  add_controller("one").answer = [](const Request&) { return error_response(not_found("it has exited")); };
  begin_attach();
  executor.settle();
  EXPECT_EQ(outcome.value().failure().reach, Reach::not_sent);
}

TEST_F(Plugins, ACallWhoseLinkBreaksIsUnanswered) {
  add_controller("one");
  begin_attach();
  nodes.clear();
  executor.settle();
  EXPECT_EQ(outcome.value().failure().reach, Reach::unanswered);
}

TEST_F(Plugins, ACallOverASilentLinkIsUnansweredAtItsDeadline) {
  add_controller("one");
  std::shared_ptr<Responder> ignored;
  const ControllerCalls calls(
      server->context(), {.is_connected = [](const std::string&) { return true; },
                          .forward = [&](const auto&, const auto&, auto to) { ignored = std::move(to); }});
  calls.choose("disks")->calls->call(csi::ListVolumes(), 3s,
                                     [this](Outcome answer) { outcome = std::move(answer); });
  executor.advance(2999ms);
  EXPECT_FALSE(outcome);
  executor.advance(1ms);
  EXPECT_EQ(outcome.value().failure().reach, Reach::unanswered);
}

TEST_F(Plugins, ACallIsNotSentIfItsIntentCannotBeStored) {
  add_controller("one").answer = [](const Request&) {
    ADD_FAILURE() << "the call was sent";
    return Response();
  };
  storage->fault = failure("the disk is full");
  Edit edit(server->context());
  edit.put(Namespace{.name = "intent"});
  edit.commit();
  begin_attach();
  executor.advance(5s);
  EXPECT_EQ(outcome.value().failure().reach, Reach::not_sent);
}

TEST_F(Plugins, ACallWithoutALinkWasNotSent) {
  add_controller("one");
  const Controller controller = *server->controller_calls().choose("disks");
  nodes.clear();
  executor.settle();
  controller.calls->call(csi::ListVolumes(), 3s, [this](Outcome answer) { outcome = std::move(answer); });
  EXPECT_FALSE(outcome);
  executor.settle();
  EXPECT_EQ(outcome.value().failure().reach, Reach::not_sent);
}

}  // namespace
}  // namespace berth::server
