#include "why_harness.hpp"

namespace berth::server {
namespace {

using WhyUnplaced = WhyTest;

std::string constraint_on(const std::string& attribute, const std::string& value) {
  return fmt::format(R"(constraint {{; attribute = "${{{}}}"; value = "{}"; }})", attribute, value);
}

TEST_F(WhyUnplaced, NoNodesAtAll) {
  submit(job_file("web", 3));
  expect_why("web", "stuck: no_nodes", {"cannot place 3 allocations", "No node is ready and eligible"});
  expect_why(deployment("web")->id, "stuck: deployment_running > no_nodes");
  act(node_with());
  expect_why("web", "ok: allocations", {"3 of 3 allocations running"});
}

TEST_F(WhyUnplaced, AConstraintShowsWhatTheNodesHave) {
  node_with([](Node& node) { node.meta["rack"] = "r1"; });
  submit(group_with("web", constraint_on("meta.rack", "r2")));
  expect_why("web", "stuck: constraint > attribute_differs", {R"(${meta.rack} is "r1" on 1 node)"});
  submit(group_with("web", constraint_on("meta.rakc", "r1")));
  expect_why("web", "stuck: constraint > attribute_missing", {R"(did you mean "rack"?)"});
}

TEST_F(WhyUnplaced, AnAttributeThatTheTaskUses) {
  node_with();
  submit(replace_all(job_file("web"), "/bin/v1", "${meta.tool}"));
  expect_why("web", "stuck: attribute_missing > attribute_missing", {"has ${meta.tool}"});
}

TEST_F(WhyUnplaced, TheOnlyNodeThatSuitsTakesNoWork) {
  node_with();
  ScriptedNode& wanted = node_with();
  call("PUT /v1/node/" + wanted.hello.node.id + "/eligibility", R"({"Eligibility":"ineligible"})");
  submit(group_with("web", constraint_on("node.unique.name", "c2")));
  expect_why("web", "stuck: constraint > node_ineligible", {"berth node eligibility -enable 00000002"});
  expect_why("c2", "ok: node_ineligible");
  wanted.go_silent();
  executor.advance(1min);
  expect_why("web", "stuck: constraint > node_down", {R"(Node "c2" has been down)"});
}

TEST_F(WhyUnplaced, ANodeThatTakesNoWorkIsBlamedOnlyIfItWouldSuit) {
  ScriptedNode& node = node_with([](Node& own) { own.meta["rack"] = "r1"; });
  submit(group_with("picky", constraint_on("meta.rack", "r2")));
  call("PUT /v1/node/" + node.hello.node.id + "/eligibility", R"({"Eligibility":"ineligible"})");
  submit(task_with("huge", "resources { memory = 900000 }"));
  submit(job_file("db", 1, volume_block()));
  submit(job_file("web"));
  EXPECT_THAT(testing::told(why("web")), HasSubstr("it would suit"));
  for (const char* job : {"picky", "huge", "db"}) {
    EXPECT_THAT(testing::told(why(job)), AllOf(Not(HasSubstr("would suit")), Not(HasSubstr("may use has"))))
        << job;
  }
}

TEST_F(WhyUnplaced, AShortageNamesTheNearestNodeThatSuits) {
  node_with([](Node& node) { node.node_resources.memory.memory_mb = 500; });
  node_with();
  node_with([](Node& node) {
    node.node_resources.memory.memory_mb = 1100;
    node.drivers.clear();
  });
  submit(task_with("web", "resources { memory = 1200 }"));
  expect_why("web", "stuck: memory_exhausted > node_full",
             {R"("c2" comes nearest, and lacks 200 MiB of memory)"});
  submit(task_with("web", "resources { cpu = 100050 }"));
  expect_why("web", "stuck: cpu_exhausted > node_full", {"lacks 50 MHz of cpu"});
  submit(group_with("web", "ephemeral_disk { size = 100007 }"));
  expect_why("web", "stuck: disk_exhausted > node_full", {"lacks 7 MiB of disk"});
  submit(task_with("web", "resources { cores = 2 }"));
  expect_why("web", "stuck: cores_exhausted");
}

TEST_F(WhyUnplaced, TooManyAllocationsOrTooFewHosts) {
  node_with([](Node& node) { node.node_max_allocs = 2; });
  submit(group_with("apart", "constraint { distinct_hosts = true }", 2));
  expect_why("apart", "stuck: distinct");
  submit(job_file("web", 2));
  expect_why("web", "stuck: allocations_exhausted");
}

TEST_F(WhyUnplaced, PortsThatAreHeldReservedOrUsedUp) {
  node_with([](Node& node) {
    node.reserved_resources.networks.reserved_host_ports = "22";
    node.node_resources.max_dynamic_port = node.node_resources.min_dynamic_port;
  });
  submit(group_with("first", R"(network {; port "http" { static = 80 }; })"));
  submit(group_with("web", R"(network {; port "http" { static = 80 }; })"));
  expect_why("web", "stuck: port_taken > port_holder", {R"(Port 80 is held by job "first")"});
  submit(group_with("web", R"(network {; port "ssh" { static = 22 }; })"));
  expect_why("web", "stuck: port_taken > port_reserved");
  submit(group_with("web", R"(network {; port "a" {}; port "b" {}; })"));
  expect_why("web", "stuck: ports_exhausted");
  submit(group_with("web", R"(network { mode = "bridge" })"));
  expect_why("web", "stuck: network_missing");
}

TEST_F(WhyUnplaced, ADriverThatIsAbsentOrUnhealthy) {
  ScriptedNode& node = node_with([](Node& own) { own.drivers.clear(); });
  submit(job_file("web"));
  expect_why("web", "stuck: driver_missing", {"missing drivers: raw_exec"});
  node.hello.node.drivers["raw_exec"] = {.detected = true, .health_description = "no cgroups"};
  node.connect(*server);
  expect_why("web", "stuck: driver_missing > driver_unhealthy", {"no cgroups"});
  expect_why("c1", "stuck: driver_unhealthy");
}

TEST_F(WhyUnplaced, VaultOrConsulIsAbsent) {
  node_with();
  submit(task_with("secretive", "vault {}"));
  expect_why("secretive", "stuck: vault_absent");
  submit(group_with("web", R"(service { name = "web" })"));
  expect_why("web", "stuck: consul_absent");
}

TEST_F(WhyUnplaced, ASystemJobThatSuitsNoNode) {
  submit(group_with("agent", constraint_on("meta.rack", "r2"), 1, "system"));
  expect_why("agent", "stuck: no_nodes");
  node_with([](Node& node) { node.meta["rack"] = "r1"; });
  expect_why("agent", "stuck: constraint > attribute_differs", {R"(${meta.rack} is "r1")"});
  act(node_with([](Node& node) { node.meta["rack"] = "r2"; }));
  expect_why("agent", "ok: allocations");
}

TEST_F(WhyUnplaced, AHostVolumeThatIsMissingOrOnASilentNode) {
  ScriptedNode& node =
      node_with([](Node& own) { own.attributes["plugins.host_volume.mkdir.version"] = "1"; });
  node.answer = [](const Request& request) { return json_response(request.body); };
  submit(group_with("db", R"(volume "v" {; type = "host"; source = "files"; })"));
  expect_why("db", "stuck: host_volume", {"missing host volume"});
  node_with();
  ASSERT_EQ(call("PUT /v1/volume/host/create", R"({"Volume":{"Name":"files"}})").status, 200);
  expect_why("files", "ok: ok");
  node.go_silent();
  executor.advance(1min);
  expect_why("files", "stuck: host_volume_unavailable > node_down");
  expect_why("db", "stuck: host_volume > host_volume_unavailable > node_down");
}

TEST_F(WhyUnplaced, ACsiVolumeThatIsMissingOrDoesNotFit) {
  add_plugin_node();
  submit(job_file("db", 1, volume_block()));
  expect_why("db", "stuck: volume_missing");
  ASSERT_EQ(create(spec()).status, 200);
  submit(job_file("shared", 1, replace_all(volume_block(), "single-node-writer", "multi-node-multi-writer")));
  expect_why("shared", "stuck: volume_mismatch", {"lacks the capability"});
}

TEST_F(WhyUnplaced, OneVolumeTooMany) {
  add_plugin_node([](Node& node) { node.csi_node_plugins["p"].node_info->max_volumes = 1; });
  ASSERT_EQ(create(spec()).status, 200);
  ASSERT_EQ(create(spec("logs")).status, 200);
  submit(job_file("db", 1, volume_block()));
  submit(job_file("logger", 1, volume_block("", "logs")));
  expect_why("logger", "stuck: volume_limit");
}

TEST_F(WhyUnplaced, ALocalVolumeLeadsToItsNode) {
  add_local_node();
  ASSERT_EQ(create(spec()).status, 200);
  add_local_node();
  drain(*nodes.front());
  submit(job_file("db", 1, volume_block()));
  expect_why("db", "stuck: volume_topology > node_ineligible", {R"(Node "c1")"});
}

TEST_F(WhyUnplaced, AVolumeThatCannotBeCreatedExpandedOrDeleted) {
  FakeProvider& provider = add_plugin_node();
  const auto refuse = [&](std::string_view rpc) {
    provider.faults[rpc].assign(1000, {{csi::Code::internal, "on fire"}});
  };
  const auto mend = [&] {
    provider.faults.clear();
    executor.advance(1min);
  };
  refuse("CreateVolume");
  create(spec());
  submit(job_file("db", 1, volume_block()));
  expect_why("db", "stuck: volume_not_ready > create_failed", {"on fire", "The next try is"});
  call("DELETE /v1/job/db");
  mend();
  expect_why("data", "ok: ok");

  refuse("ControllerExpandVolume");
  CsiVolume larger = spec();
  larger.requested_capacity_min = larger.requested_capacity_max = int64_t{1} << 40;
  create(larger);
  expect_why("data", "stuck: expand_failed", {"on fire"});
  mend();

  refuse("DeleteVolume");
  ask("DELETE /v1/volume/csi/data/delete");
  expect_why("data", "stuck: delete_failed", {"on fire"});
}

TEST_F(WhyUnplaced, AnExpansionThatWasGivenUp) {
  FakeProvider& provider = add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  provider.faults["ControllerExpandVolume"].assign(1000, {{csi::Code::internal, "on fire"}});
  CsiVolume larger = spec();
  larger.requested_capacity_min = larger.requested_capacity_max = int64_t{1} << 40;
  create(larger);
  provider.faults["ControllerExpandVolume"].assign(1, {{csi::Code::out_of_range, "too large"}});
  executor.advance(1min);
  expect_why("data", "ok: change_refused", {"too large"});
}

TEST_F(WhyUnplaced, ADeletionWaitsForAControllerWhoseNodeIsDown) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  nodes.front()->answer = [](const Request&) { return Response{.status = 500}; };
  nodes.front()->go_silent();
  ask("DELETE /v1/volume/csi/data/delete");
  executor.advance(1min);
  expect_why("data", "stuck: deleting > plugin_absent > node_down");
}

TEST_F(WhyUnplaced, APluginThatIsSlowOrBroken) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  expect_why("p", "ok: ok");
  const auto put_in = [&](CsiPluginState plugin_state, const std::string& description) {
    CsiInfo& info = nodes.front()->hello.node.csi_node_plugins["p"];
    info.healthy = false;
    info.state = plugin_state;
    info.health_description = description;
    info.update_time = executor.wall_time();
    nodes.front()->connect(*server);
  };
  put_in(CsiPluginState::starting, "it has no socket");
  submit(job_file("db", 1, volume_block()));
  expect_why("db", "waiting: plugin_needed > plugin_starting", {"it has no socket"});
  executor.advance(2min);
  expect_why("db", "stuck: plugin_needed > plugin_starting", {"starting for 2m"});
  put_in(CsiPluginState::broken, "bad credentials");
  expect_why("p", "stuck: plugin_broken", {"bad credentials"});
  expect_why("data", "stuck: plugin_needed > plugin_broken");
  expect_why("c1", "stuck: plugin_needed > plugin_broken");
}

TEST_F(WhyUnplaced, AnAbsentPluginLeadsToItsJob) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  nodes.front()->hello.node.csi_node_plugins.clear();
  nodes.front()->answer = [](const Request&) { return Response(); };
  nodes.front()->connect(*server);
  submit(job_file("db", 1, volume_block()));
  expect_why("db", "stuck: plugin_needed > plugin_absent", {"Run the plugin's job"});

  submit(task_with("plugin", R"(csi_plugin {; id = "p"; type = "node"; })", "system"));
  expect_why("db", "waiting: plugin_needed > plugin_absent > allocations > starting");
  crash(*live("plugin").at(0));
  expect_why("db", "stuck: plugin_needed > plugin_absent > allocations > crash_loop");
}

}  // namespace
}  // namespace berth::server
