#include <tuple>

#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

// One node and a job of two allocations, both altered, and how that turns out.
struct Case {
  std::string_view name;
  std::function<void(Job&, Node&)> arrange;
  size_t placed = 0;
  std::string reason;
};

void check(const std::vector<Case>& cases, Map<int> PlacementMetrics::* reasons) {
  for (const Case& test : cases) {
    SCOPED_TRACE(test.name);
    Job job = make_job(2);
    Node node = make_node("a");
    test.arrange(job, node);
    World world(no_nodes);
    world.add(node);
    world.run(job);
    EXPECT_EQ(world.live().size(), test.placed);
    const Map<int> found = world.plan.failures.empty() ? Map<int>() : world.failure().*reasons;
    EXPECT_EQ(found, test.reason.empty() ? Map<int>() : (Map<int>{{test.reason, 1}}));
  }
}

List<NetworkResource> static_port(Port port) {
  return {{.reserved_ports = {std::move(port)}}};
}

TEST(Feasibility, Operators) {
  Node node = make_node("a");
  node.node_class = "big";
  node.attributes = {{"cpu.numcores", "10"}, {"kernel.version", "5.10.0-rc1"}, {"load", "2.5"}};
  node.meta = {{"tags", "ssd, gpu,fast"}, {"class", "big"}, {"firmware", "1.10.2"}};
  const std::vector<std::tuple<std::string, std::string, std::string, bool>> cases = {
      {"${node.class}", "=", "big", true},
      {"${node.class}", "==", "${meta.class}", true},
      {"a", "is", "${node.unique.name}", true},
      {"${node.region}", "=", "global", true},
      {"${node.pool}", "not", "default", false},
      {"${meta.absent}", "=", "", false},
      {"${meta.absent}", "!=", "x", true},
      {"${node.nonsense}", "is_set", "", false},
      {"${meta.tags}", "is_set", "", true},
      {"${meta.absent}", "is_not_set", "", true},
      {"${attr.cpu.numcores}", ">", "9", true},
      {"${attr.cpu.numcores}", ">=", "11", false},
      {"${attr.load}", "<", "10.5", true},
      {"${node.class}", "<=", "bif", false},
      {"${meta.absent}", "<", "z", false},
      {"${meta.tags}", "regexp", "g.u", true},
      {"${meta.tags}", "regexp", "^gpu", false},
      {"${meta.tags}", "regexp", "(", false},
      {"${meta.tags}", "set_contains", "gpu, ssd", true},
      {"${meta.tags}", "set_contains_all", "gpu,tape", false},
      {"${meta.tags}", "set_contains_any", "tape,gpu", true},
      {"${meta.tags}", "set_contains_any", "gp", false},
      {"${meta.firmware}", "version", "~> 1.9", true},
      {"${attr.kernel.version}", "version", ">= 5.0", false},
      {"${attr.kernel.version}", "semver", ">= 5.0.0", true},
      {"${node.class}", "version", ">= 0", false},
      {"${node.class}", "resembles", "big", false},
  };
  for (const auto& [left, operand, right, expected] : cases) {
    Job job = make_job(1);
    app(job).tasks.front().constraints = {{left, right, operand}};
    World world;
    world.submit(job);
    EXPECT_EQ(could_run_on(*world.job(), node), expected) << left << ' ' << operand << ' ' << right;
  }
}

TEST(Feasibility, DatacentersAndPools) {
  Node node = make_node("a");
  node.datacenter = "eu-west-1";
  node.node_pool = "gpu";
  const std::vector<std::tuple<std::string, std::string, bool>> cases = {
      {"eu-west-1", "gpu", true}, {"*", "all", true},
      {"eu-*", "gpu", true},      {"*-west-*", "gpu", true},
      {"e*-*-1", "gpu", true},    {"eu-west", "gpu", false},
      {"*-2", "gpu", false},      {"eu-west-1*1", "gpu", false},
      {"*", "default", false},
  };
  for (const auto& [pattern, pool, expected] : cases) {
    Job job = make_job(1);
    job.datacenters = {"other", pattern};
    job.node_pool = pool;
    World world;
    world.submit(job);
    EXPECT_EQ(could_run_on(*world.job(), node), expected) << pattern << " in " << pool;
  }
}

TEST(Feasibility, NamesWhatRulesANodeOut) {
  check(
      {
          {"constraint", [](Job& job, Node&) { app(job).constraints = {{"${meta.gpu}", "yes", "="}}; }, 0,
           "${meta.gpu} = yes"},
          {"absent driver", [](Job& job, Node&) { app(job).tasks[0].driver = "docker"; }, 0,
           "missing drivers: docker"},
          {"sick driver", [](Job&, Node& node) { node.drivers["raw_exec"].healthy = false; }, 0,
           "missing drivers: raw_exec"},
          {"signal",
           [](Job& job, Node& node) {
             app(job).tasks[0].kill_signal = "sigusr1";
             node.attributes["os.signals"] = "SIGINT,SIGTERM";
           },
           0, "${attr.os.signals} set_contains SIGUSR1"},
          {"signals unknown", [](Job& job, Node&) { app(job).tasks[0].kill_signal = "SIGUSR1"; }, 2, ""},
          {"host network",
           [](Job& job, Node&) { app(job).networks = {{.dynamic_ports = {{"http", 0, 0, "public"}}}}; }, 0,
           R"(missing host network "public" for port "http")"},
          {"distinct hosts", [](Job& job, Node&) { job.constraints = {{"", "true", "distinct_hosts"}}; }, 1,
           "distinct_hosts"},
          {"not distinct", [](Job& job, Node&) { job.constraints = {{"", "false", "distinct_hosts"}}; }, 2,
           ""},
          {"distinct property",
           [](Job& job, Node&) { job.constraints = {{"${node.datacenter}", "", "distinct_property"}}; }, 1,
           "distinct_property: ${node.datacenter} allows 1 per value"},
          {"property limit",
           [](Job& job, Node&) { job.constraints = {{"${node.datacenter}", "2", "distinct_property"}}; }, 2,
           ""},
          {"no such property",
           [](Job& job, Node&) { job.constraints = {{"${meta.rack}", "", "distinct_property"}}; }, 0,
           R"(missing property "${meta.rack}")"},
      },
      &PlacementMetrics::constraint_filtered);
}

TEST(Feasibility, DistinctHostsCoversTheJobOrTheGroup) {
  Job job = make_job(1);
  job.task_groups.push_back(app(job));
  job.task_groups[1].name = "db";
  job.task_groups[1].constraints = {{"", "true", "distinct_hosts"}};
  EXPECT_EQ(World().run(job), "place 0 db.0");
  job.constraints = job.task_groups[1].constraints;
  EXPECT_EQ(World().run(job), "place 0, queue 1");
}

TEST(Feasibility, AFailureCountsEveryNodeOnce) {
  World world({"a", "b", "c", "d", "e"});
  world.take_down("a");
  world.change_node("b", [](Node& node) { node.datacenter = "far"; });
  world.change_node("c", [](Node& node) { node.drivers.clear(); });
  Job job = make_job(6);
  job.datacenters = {"dc1", "dc2"};
  resources(job).memory_mb = 3000;
  EXPECT_EQ(world.run(job), "place 0 1, queue 4");
  const PlacementMetrics expected{.nodes_evaluated = 3,
                                  .nodes_filtered = 1,
                                  .nodes_in_pool = 4,
                                  .node_pool = "default",
                                  .nodes_available = {{"dc1", 3}, {"dc2", 0}},
                                  .constraint_filtered = {{"missing drivers: raw_exec", 1}},
                                  .nodes_exhausted = 2,
                                  .dimension_exhausted = {{"memory", 2}},
                                  .coalesced_failures = 3};
  EXPECT_EQ(world.failure(), expected);
}

TEST(Fit, NamesWhatRunsOut) {
  const std::string collision = "network: reserved port collision http=80";
  check(
      {
          {"exact fit", [](Job& job, Node&) { resources(job) = {.cpu = 2000, .memory_mb = 2000}; }, 2, ""},
          {"cpu", [](Job& job, Node&) { resources(job).cpu = 2001; }, 1, "cpu"},
          {"memory", [](Job& job, Node&) { resources(job).memory_mb = 2001; }, 1, "memory"},
          {"secrets", [](Job& job, Node&) { resources(job).secrets_mb = 1901; }, 1, "memory"},
          {"disk", [](Job& job, Node&) { app(job).ephemeral_disk->size_mb = 5001; }, 1, "disk"},
          {"reserved cpu", [](Job&, Node& node) { node.reserved_resources.cpu.cpu_shares = 3801; }, 1, "cpu"},
          {"cores", [](Job& job, Node&) { resources(job) = {.cores = 3}; }, 1, "cores"},
          {"reserved core",
           [](Job& job, Node& node) {
             resources(job) = {.cores = 2};
             node.reserved_resources.cpu.reserved_cpu_cores = {0};
           },
           1, "cores"},
          {"allocation limit", [](Job&, Node& node) { node.node_max_allocs = 1; }, 1,
           "max allocation exceeded"},
          {"group port", [](Job& job, Node&) { app(job).networks = static_port({"http", 80}); }, 1,
           collision},
          {"task port", [](Job& job, Node&) { resources(job).networks = static_port({"http", 80}); }, 1,
           collision},
          {"shared port", [](Job& job, Node&) { app(job).networks = static_port({"http", 80, 0, "", true}); },
           2, ""},
          {"second address",
           [](Job& job, Node& node) {
             app(job).networks = static_port({"http", 80});
             node.node_resources.networks.push_back({.ip = "10.0.0.2"});
           },
           2, ""},
          {"reserved port",
           [](Job& job, Node& node) {
             app(job).networks = static_port({"http", 80});
             node.reserved_resources.networks.reserved_host_ports = "22,70-90";
           },
           0, collision},
          {"dynamic ports",
           [](Job& job, Node& node) {
             app(job).networks = {{.dynamic_ports = {{"http"}}}};
             node.node_resources.networks[0].reserved_ports = "20000-31999";
           },
           1, "network: no dynamic port is free for http"},
      },
      &PlacementMetrics::dimension_exhausted);
}

TEST(Fit, GrantsPortsCoresAndPeaks) {
  World world;
  world.config.memory_oversubscription_enabled = true;
  world.change_node("a", [](Node& node) {
    node.meta["net"] = "public";
    node.node_resources.networks.push_back({.ip = "192.0.2.1", .host_network = "public"});
    node.node_resources.max_dynamic_port = 20001;
  });
  Job job = make_job(1);
  app(job).networks = {{.dynamic_ports = {{"admin", 0, -1}}}};
  app(job).networks[0].reserved_ports = {{"http", 80, 8080, "${meta.net}"}};
  resources(job) = {
      .cores = 2, .memory_mb = 100, .memory_max_mb = 9000, .networks = static_port({"db", 20000})};
  for (const auto& [hook, sidecar, memory] : {std::tuple{"prestart", false, 500},
                                              {"prestart", true, 20},
                                              {"poststart", false, 30},
                                              {"poststop", false, 400}}) {
    Task& task = app(job).tasks.emplace_back(make_task(std::to_string(memory)));
    task.lifecycle = {hook, sidecar};
    task.resources->memory_mb = memory;
  }
  ASSERT_EQ(world.run(job), "place 0");

  const AllocatedResources& granted = *world.alloc("0").allocated_resources;
  EXPECT_EQ(granted.shared.ports,
            (List<PortMapping>{{"http", 80, 8080, "192.0.2.1"}, {"admin", 20001, 20001, "10.0.0.1"}}));
  EXPECT_EQ(granted.tasks.at("main").networks[0].ip, "10.0.0.1");
  EXPECT_EQ(granted.tasks.at("main").cpu, (AllocatedCpu{2000, {0, 1}}));
  EXPECT_EQ(granted.tasks.at("main").memory, (AllocatedMemory{100, 9000}));
  EXPECT_EQ(granted.peak_cpu_shares, 2200);
  EXPECT_EQ(granted.peak_memory_mb, 520);
}

TEST(Fit, MemoryMaxNeedsOversubscriptionAndEqualGrantsAreShared) {
  World world;
  Job job = make_job(30);
  resources(job).memory_max_mb = 500;
  world.run(job);
  EXPECT_EQ(world.alloc("0").allocated_resources->tasks.at("main").memory.memory_max_mb, 0);
  EXPECT_EQ(world.alloc("0").allocated_resources, world.alloc("29").allocated_resources);
  EXPECT_EQ(world.alloc("0").metrics, world.alloc("29").metrics);
}

TEST(Fit, OnlyItsOwnReplacementMayUseWhatAStoppingAllocationHolds) {
  World world;
  Job job = make_job(2);
  app(job).update = UpdateStrategy{.max_parallel = 2};
  resources(job) = {.cores = 2, .memory_mb = 2000};
  world.establish(job);
  EXPECT_EQ(world.run(with_new_release(job)), "replace 0 1");

  job.stop = true;
  world.run(job);
  job.id = "other";
  job.stop = false;
  EXPECT_EQ(world.run(job), "queue 2");
  world.let_clients_work();
  EXPECT_EQ(world.evaluate(), "place 0 1");
}

World racked(const std::string& racks) {
  World world(no_nodes);
  for (const char rack : racks) {
    Node node = make_node(std::string(1, static_cast<char>('a' + world.state.table<Node>().size())));
    if (rack != '-') node.meta["rack"] = rack;
    world.add(node);
  }
  return world;
}

TEST(Ranking, PacksJobsTogetherOrSpreadsThem) {
  for (const SchedulerAlgorithm algorithm : {SchedulerAlgorithm::binpack, SchedulerAlgorithm::spread}) {
    World world({"a", "b"});
    world.config.scheduler_algorithm = algorithm;
    Job job = make_job(1);
    world.run(job);
    const std::string first = world.layout();
    job.id = "other";
    world.run(job);
    EXPECT_EQ(world.layout() == first, algorithm == SchedulerAlgorithm::binpack);
    EXPECT_EQ(world.alloc("0").metrics->score_meta_data[0].node_id, world.alloc("0").node_id);
  }
}

TEST(Ranking, FollowsPreferences) {
  struct Preference {
    std::string racks;  // Of the nodes a, b, c...
    int count;
    List<Affinity> affinities;
    List<Spread> spreads;
    std::string layout;
  };
  const std::vector<Preference> cases = {
      {"111", 3, {}, {}, "a:1 b:1 c:1"},
      {"123", 2, {{"${meta.rack}", "2", "=", 50}}, {}, "b:2"},
      {"12", 1, {{"${meta.rack}", "1", "=", -50}}, {}, "b:1"},
      {"12", 1, {{"${meta.rack}", "1", "=", 80}, {"${meta.rack}", "2", "=", 20}}, {}, "a:1"},
      {"112-", 8, {}, {{"${meta.rack}"}}, "a:2 b:2 c:4"},
      {"123", 10, {}, {{"${meta.rack}", 50, {{"1", 70}, {"2", 30}}}}, "a:7 b:3"},
      {"123", 10, {}, {{"${meta.rack}", 50, {{"1", 80}}}}, "a:8 b:1 c:1"},
      {"12", 2, {}, {{"${meta.rack}", 50, {{"9", 100}}}}, "a:1 b:1"},
      {"12", 1, {}, {{"${meta.rack}", 10, {{"1", 100}}}, {"${meta.rack}", 90, {{"2", 100}}}}, "b:1"},
  };
  for (const Preference& test : cases) {
    World world = racked(test.racks);
    Job job = make_job(test.count);
    job.affinities = test.affinities;
    app(job).spreads = test.spreads;
    world.run(job);
    EXPECT_EQ(world.layout(), test.layout) << test.racks;
  }
}

TEST(Ranking, AStickyDiskBringsAReplacementHome) {
  World world({"a", "b"});
  Job job = make_job(1);
  app(job).ephemeral_disk->sticky = true;
  world.establish(job);
  const std::string home = world.layout();
  world.fail("0");
  world.now += 1min;
  EXPECT_EQ(world.evaluate(), "replace 0");
  EXPECT_EQ(world.layout(), home);
}

TEST(Ranking, ComparesFewNodesYetFindsTheLastWithRoom) {
  World world(no_nodes);
  for (int number = 0; number < 300; ++number) {
    world.add(make_node(fmt::format("{:03x}", number * 13)));
  }
  Job job = make_job(1);
  world.run(job);
  EXPECT_EQ(world.alloc("0").metrics->nodes_evaluated, 8);

  job = make_job(301);
  job.id = "everywhere";
  app(job).networks = static_port({"http", 80});
  world.run(job);
  EXPECT_EQ(world.live().size(), 300);
  EXPECT_EQ(world.failure().nodes_exhausted, 300);
}

}  // namespace
}  // namespace berth::scheduler
