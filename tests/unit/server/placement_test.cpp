#include "harness.hpp"

namespace berth::server {
namespace {

using ::testing::Not;

constexpr std::string_view config_route = "/v1/operator/scheduler/configuration";

class Placement : public ServerTest {
 protected:
  Response configure(std::string body, const std::string& query = "") {
    return call(fmt::format("PUT {}{}", config_route, query), std::move(body));
  }
  std::string configuration() { return call(fmt::format("GET {}", config_route)).body; }

  // `at_top` is HCL for the job's level.
  static std::string job_with(const std::string& id, const std::string& at_top, int count = 1,
                              const std::string& type = "service") {
    return replace_all(job_file(id, count, "", type), "type =", at_top + "\ntype =");
  }

  ScriptedNode& add_node_in(const std::string& pool) {
    ScriptedNode& node = add_node();
    node.hello.node.node_pool = pool;
    node.connect(*server);
    return node;
  }

  std::vector<std::string> pools() const {
    std::vector<std::string> names;
    for (const auto& [name, pool] : state().table<NodePool>().rows()) {
      names.push_back(name);
    }
    return names;
  }

  NodeStatus status_of(const ScriptedNode& node) const {
    return state().find<Node>(node.hello.node.id)->status;
  }
};

TEST_F(Placement, TheConfigurationIsStoredAndTheAgentsDefaultsOnlySeedIt) {
  EXPECT_THAT(configuration(), HasSubstr(R"("SystemSchedulerEnabled":true)"));
  EXPECT_THAT(configure(R"({"SchedulerAlgorithm":"spread"})", "?cas=99").body,
              HasSubstr(R"("Updated":false)"));
  EXPECT_THAT(configuration(), HasSubstr("binpack"));
  EXPECT_THAT(configure(R"({"SchedulerAlgorithm":"spread"})", "?cas=1").body, HasSubstr(R"("Updated":true)"));
  EXPECT_EQ(configure(R"({"SchedulerAlgorithm":"tetris"})").status, 400);
  EXPECT_EQ(configure("{}", "?cas=soon").status, 400);
  EXPECT_EQ(configure("").status, 400);

  settings.scheduler.pause_eval_broker = true;
  restart();
  EXPECT_THAT(configuration(), HasSubstr("spread"));
  EXPECT_THAT(configuration(), HasSubstr(R"("PauseEvalBroker":false)"));
}

TEST_F(Placement, APausedBrokerPlacesNothingEvenOverARestart) {
  ScriptedNode& node = add_node();
  configure(R"({"PauseEvalBroker":true})");
  submit(job_file("web"));
  restart();
  node.connect(*server);
  EXPECT_THAT(node.assigned, IsEmpty());
  configure("{}");
  EXPECT_THAT(node.assigned, SizeIs(1));
}

TEST_F(Placement, RejectingRegistrationsStillLetsJobsStop) {
  submit(job_file("web"));
  submit(job_file("web", 2));
  submit(job_with("work", "parameterized {}", 1, "batch"));
  configure(R"({"RejectJobRegistration":true})");
  EXPECT_EQ(call("PUT /v1/job/work/dispatch", "{}").status, 403);
  EXPECT_EQ(call("PUT /v1/job/work/dispatch/payload", "x").status, 403);
  EXPECT_EQ(call("PUT /v1/job/work/scale", R"({"Target":{"Group":"app"},"Count":2})").status, 403);
  EXPECT_EQ(call("PUT /v1/jobs", request_for(job_file("other"))).status, 403);
  EXPECT_EQ(call("PUT /v1/job/web/revert", R"({"JobVersion":0})").status, 403);
  EXPECT_EQ(call("DELETE /v1/job/web").status, 200);
}

TEST_F(Placement, TurningPreemptionOnPlacesWhatWaitedAndTheVictimComesBackLater) {
  ScriptedNode& node = add_node();
  submit(job_with("low", "priority = 10", 10));
  act(node);
  submit(job_with("high", "priority = 80"));
  EXPECT_THAT(live("high"), IsEmpty());

  configure(R"({"PreemptionConfig":{"ServiceSchedulerEnabled":true}})");
  const std::string victim = live("high").at(0)->preempted_allocations.at(0);
  EXPECT_EQ(node.assigned.at(victim)->desired_status, DesiredStatus::evict);
  EXPECT_THAT(call("GET /v1/job/low/allocations").body,
              HasSubstr(R"("PreemptedByAllocation":")" + live("high").at(0)->id));
  EXPECT_THAT(call("GET /v1/job/low/evaluations").body, HasSubstr(R"("TriggeredBy":"preemption")"));
  act(node);
  EXPECT_EQ(summary("low").queued, 1);

  call("DELETE /v1/job/high");
  act(node);
  EXPECT_THAT(live("low"), SizeIs(10));
}

TEST_F(Placement, APortThatTheNodeReservesIsRefusedOnceWithItsReasonAndGivenWhenItIsFree) {
  ScriptedNode& node = add_node();
  // The same address twice, and reserved on only one of the two entries.
  auto& networks = node.hello.node.node_resources.networks;
  networks.push_back({.ip = networks.front().ip, .host_network = "public", .reserved_ports = "8080"});
  node.connect(*server);
  submit(job_file("web", 1, "network {\n port \"http\" { static = 8080 }\n}"));
  const int commits = storage->commits;
  executor.advance(4min);
  EXPECT_EQ(storage->commits, commits);
  EXPECT_THAT(node.assigned, IsEmpty());
  EXPECT_THAT(call("GET /v1/job/web/evaluations").body, HasSubstr("reserved port collision http=8080"));

  networks.pop_back();
  node.connect(*server);
  EXPECT_THAT(node.assigned, SizeIs(1));
}

TEST_F(Placement, PoolsAreMadeForNodesEvenThoseOfAnOlderState) {
  EXPECT_THAT(pools(), ElementsAre("all", "default"));
  add_node_in("gpu");
  EXPECT_THAT(pools(), ElementsAre("all", "default", "gpu"));
  disk.erase("node_pools");
  disk.erase("scheduler_config");
  restart();
  EXPECT_THAT(pools(), ElementsAre("all", "default", "gpu"));
  EXPECT_THAT(configuration(), HasSubstr(R"("SystemSchedulerEnabled":true)"));
}

TEST_F(Placement, APoolListsItsOwnAndIsDeletedOnlyWhenEmpty) {
  add_node();
  const ScriptedNode& node = add_node_in("gpu");
  submit(job_file("web"));
  submit(job_with("train", R"(node_pool = "gpu")"));
  EXPECT_THAT(ids("/v1/node/pool/gpu/nodes"), ElementsAre(node.hello.node.id));
  EXPECT_THAT(ids("/v1/node/pool/all/nodes"), SizeIs(2));
  EXPECT_THAT(ids("/v1/node/pool/gpu/jobs"), ElementsAre("train"));
  EXPECT_THAT(call("PUT /v1/search", R"({"Prefix":"g","Context":"node_pools"})").body, HasSubstr("gpu"));

  EXPECT_THAT(call("DELETE /v1/node/pool/gpu").body, HasSubstr("still has the node"));
  call(fmt::format("PUT /v1/node/{}/purge", node.hello.node.id));
  EXPECT_THAT(call("DELETE /v1/node/pool/gpu").body, HasSubstr("job \"train\""));
  call("DELETE /v1/job/train");
  EXPECT_EQ(call("DELETE /v1/node/pool/gpu").status, 200);
  EXPECT_EQ(call("GET /v1/node/pool/gpu").status, 404);
}

TEST_F(Placement, ABadPoolIsRefusedWithTheReason) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"Name":"a/b"})", "cannot name"},
      {"{}", "cannot name"},
      {R"({"Name":"all"})", "built-in"},
      {R"({"Name":"a","NodeIdentityTTL":"soon"})", "node_identity_ttl"},
      {R"({"Name":"a","SchedulerConfiguration":{"SchedulerAlgorithm":"tetris"}})", "tetris"},
  };
  for (const auto& [body, reason] : cases) {
    EXPECT_THAT(call("PUT /v1/node/pools", body).body, HasSubstr(reason));
  }
  EXPECT_THAT(call("DELETE /v1/node/pool/default").body, HasSubstr("built-in"));
}

TEST_F(Placement, APoolOverridesTheAlgorithmAndOversubscriptionForItsJobs) {
  call("PUT /v1/node/pools", R"({"Name":"roomy","SchedulerConfiguration":
      {"SchedulerAlgorithm":"spread","MemoryOversubscriptionEnabled":true}})");
  const ScriptedNode& one = add_node_in("roomy");
  add_node_in("roomy");
  for (const char* id : {"a", "b"}) {
    const std::string file = replace_all(job_with(id, R"(node_pool = "roomy")"), "resources { memory = 100 }",
                                         "resources {\nmemory = 100\nmemory_max = 200\n}");
    EXPECT_THAT(call("PUT /v1/jobs", request_for(file)).body, Not(HasSubstr("memory_max")));
  }
  EXPECT_THAT(one.assigned, SizeIs(1));
  EXPECT_EQ(live("a").at(0)->allocated_resources->tasks.at("main").memory.memory_max_mb, 200);
}

TEST_F(Placement, NewMetaWakesBlockedAndSystemJobsAndItsLossStopsTheSystemJob) {
  ScriptedNode& node = add_node();
  const std::string needs_ssd = "constraint {\nattribute = \"${meta.disk}\"\nvalue = \"ssd\"\n}";
  submit(job_with("web", needs_ssd));
  submit(job_with("shipper", needs_ssd, 1, "system"));
  node.hello.node.meta["disk"] = "ssd";
  node.connect(*server);
  EXPECT_THAT(node.assigned, SizeIs(2));
  node.hello.node.meta.clear();
  node.connect(*server);
  EXPECT_THAT(live("web"), SizeIs(1));
  EXPECT_THAT(live("shipper"), IsEmpty());
  EXPECT_EQ(call("PUT /v1/client/metadata", fmt::format(R"({{"NodeID":"{}"}})", node.hello.node.id)).body,
            "c1/v1/client/metadata");
}

TEST_F(Placement, LostAfterRunsOutOnTimeOverARestart) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 1, R"(disconnect { lost_after = "10m" })"));
  act(node);
  node.go_silent();
  executor.advance(20s);
  EXPECT_EQ(status_of(node), NodeStatus::disconnected);
  EXPECT_EQ(summary("web"), (GroupSummary{.queued = 1, .unknown = 1}));

  executor.advance(5min);
  restart();
  executor.advance(299s);
  EXPECT_EQ(status_of(node), NodeStatus::disconnected);
  EXPECT_EQ(summary("web").unknown, 1);
  executor.advance(2s);
  EXPECT_EQ(status_of(node), NodeStatus::down);
  EXPECT_EQ(summary("web"), (GroupSummary{.queued = 1, .lost = 1}));
}

TEST_F(Placement, ABatchJobThatCameBackDiesWhenItIsDone) {
  ScriptedNode& node = add_node();
  submit(job_file("sum", 1, R"(disconnect { lost_after = "10h" })", "batch"));
  const std::string id = live("sum").at(0)->id;
  node.report(id, ClientStatus::running);
  node.go_silent();
  executor.advance(1min);
  node.connect(*server);
  node.report(id, ClientStatus::running);
  EXPECT_EQ(summary("sum"), GroupSummary{.running = 1});
  node.report(id, ClientStatus::complete);
  EXPECT_EQ(job("sum")->status, "dead");
}

TEST_F(Placement, AReplacementNeedNotWaitForWhatTheClientSaysHasStopped) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 1, R"(disconnect { stop_on_client_after = "1h" })"));
  act(node);
  const std::string id = live("web").at(0)->id;
  node.go_silent();
  executor.advance(1min);
  node.connect(*server);
  node.report(id, ClientStatus::running);
  EXPECT_THAT(live("web"), IsEmpty());
  node.report(id, ClientStatus::complete);
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(Placement, OlderSpellingsThatContradictEachOtherAreRefused) {
  const std::string both = "max_client_disconnect = \"1h\"\nstop_after_client_disconnect = \"1m\"";
  const Response reply = call("PUT /v1/jobs", request_for(job_file("web", 1, both)));
  EXPECT_EQ(reply.status, 400);
  EXPECT_THAT(reply.body, HasSubstr("max_client_disconnect"));
}

}  // namespace
}  // namespace berth::server
