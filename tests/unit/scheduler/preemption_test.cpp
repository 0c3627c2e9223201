#include <algorithm>

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "world.hpp"

namespace berth::scheduler {
namespace {

Job sized(const std::string& id, int priority, int memory_mb, int count = 1,
          const std::string& type = "service") {
  Job job = make_job(count, type);
  job.id = id;
  job.priority = priority;
  resources(job).memory_mb = memory_mb;
  return job;
}

Job on(const std::string& node, Job job) {
  job.constraints.push_back({.l_target = "${node.unique.name}", .r_target = node, .operand = "="});
  return job;
}

class Preemption : public ::testing::Test, protected World {
 protected:
  Preemption() { config.preemption_config = {true, true, true, true}; }

  // The jobs of the latest plan's victims.
  std::string victims() const {
    std::vector<std::string> jobs;
    jobs.reserve(plan.preempted.size());
    for (const Allocation& victim : plan.preempted) {
      jobs.push_back(victim.job_id);
    }
    std::ranges::sort(jobs);
    return join(jobs, " ");
  }
};

TEST_F(Preemption, NeedsAMarginOfTenAndLinksBothSides) {
  establish(sized("low", 41, 3000));
  EXPECT_EQ(run(sized("high", 50, 2000)), "queue 1");
  EXPECT_EQ(failure().dimension_exhausted, (Map<int>{{"memory", 1}}));
  EXPECT_EQ(run(sized("high", 51, 2000)), "place 0");
  ASSERT_EQ(victims(), "low");
  const Allocation& victim = plan.preempted.front();
  EXPECT_EQ(victim.desired_status, DesiredStatus::evict);
  EXPECT_EQ(victim.preempted_by_allocation, alloc("0").id);
  EXPECT_EQ(alloc("0").preempted_allocations, StringList{victim.id});
  EXPECT_EQ(alloc("0").awaited_allocations, StringList{victim.id});

  turn_to("low");
  EXPECT_EQ(evaluate(), "queue 1");
  add(make_node("b"));
  EXPECT_EQ(evaluate(), "replace 0");
}

TEST(PreemptionSwitches, EachTypeOfJobHasItsOwn) {
  const std::vector<std::pair<std::string, bool PreemptionConfig::*>> switches = {
      {"service", &PreemptionConfig::service_scheduler_enabled},
      {"batch", &PreemptionConfig::batch_scheduler_enabled},
      {"system", &PreemptionConfig::system_scheduler_enabled},
      {"sysbatch", &PreemptionConfig::sys_batch_scheduler_enabled}};
  for (const auto& [type, its_switch] : switches) {
    SCOPED_TRACE(type);
    World world;
    world.establish(sized("low", 10, 4000));
    world.config.preemption_config = {true, true, true, true};
    world.config.preemption_config.*its_switch = false;
    EXPECT_EQ(world.run(sized("high", 90, 100, 1, type)), "queue 1");
    world.config.preemption_config.*its_switch = true;
    world.evaluate();
    EXPECT_EQ(world.plan.preempted.size(), 1U);
    EXPECT_EQ(world.layout(), "a:1");
  }
}

TEST_F(Preemption, TakesTheLowestPrioritiesFirstAndNoMoreThanItNeeds) {
  establish(sized("cache", 70, 1000));
  establish(sized("analytics", 50, 1000, 2));
  establish(sized("mail", 20, 500, 2));
  run(sized("shop", 75, 2000));
  EXPECT_EQ(victims(), "analytics mail mail");
}

TEST_F(Preemption, AmongEqualsTakesTheFewestAndThenTheSmallest) {
  establish(sized("crumbs", 20, 100, 10));
  establish(sized("fitting", 20, 1000));
  establish(sized("huge", 20, 2000));
  run(sized("high", 80, 900));
  EXPECT_EQ(victims(), "fitting");
}

TEST_F(Preemption, EvictsNobodyInVain) {
  establish(sized("peer", 80, 2000));
  establish(sized("low", 10, 2000));
  EXPECT_EQ(run(sized("high", 80, 2001)), "queue 1");
  EXPECT_EQ(victims(), "");
}

TEST_F(Preemption, PrefersFreeRoomAndThenTheNodeWithTheLeastHarm) {
  for (const char* name : {"b", "c", "d"}) {
    add(make_node(name));
  }
  establish(on("a", sized("middle", 40, 4000)));
  establish(on("b", sized("pair", 10, 2000, 2)));
  establish(on("c", sized("single", 10, 4000)));
  const std::vector<std::string> in_turn = {"", "single", "pair pair", "middle"};
  for (size_t turn = 0; turn < in_turn.size(); ++turn) {
    establish(sized(fmt::format("high{}", turn), 80, 4000));
    EXPECT_EQ(victims(), in_turn[turn]);
  }
}

TEST(PreemptionResources, FindsWhoeverHoldsWhatIsShort) {
  const std::vector<std::pair<std::string, std::function<void(Job&)>>> needs = {
      {"cpu", [](Job& job) { resources(job).cpu = 3000; }},
      {"disk", [](Job& job) { app(job).ephemeral_disk->size_mb = 6000; }},
      {"cores", [](Job& job) { resources(job) = {.cores = 3, .memory_mb = 100}; }},
      {"port", [](Job& job) { app(job).networks = {{.reserved_ports = {{.label = "http", .value = 80}}}}; }},
  };
  for (const auto& [name, ask] : needs) {
    SCOPED_TRACE(name);
    World world;
    world.config.preemption_config.service_scheduler_enabled = true;
    Job holder = sized("holder", 30, 100);
    Job high = sized("high", 80, 100);
    ask(holder);
    ask(high);
    world.establish(sized("bystander", 10, 100));
    world.establish(holder);
    EXPECT_EQ(world.run(high), "place 0");
    ASSERT_EQ(world.plan.preempted.size(), 1U);
    EXPECT_EQ(world.plan.preempted.front().job_id, "holder");
  }
}

TEST_F(Preemption, OneVictimMakesRoomForSeveralAndAllWaitForIt) {
  establish(sized("low", 10, 2000, 2));
  EXPECT_EQ(run(sized("high", 80, 500, 3)), "place 0 1 2");
  ASSERT_EQ(victims(), "low");
  const StringList victim = {plan.preempted.front().id};
  for (const Ref<Allocation>& placed : live()) {
    EXPECT_EQ(placed->awaited_allocations, victim);
  }

  // It has not ended yet, and what is left of its room is enough.
  EXPECT_EQ(run(sized("later", 80, 500)), "place 0");
  EXPECT_EQ(victims(), "");
  EXPECT_EQ(alloc("0").awaited_allocations, victim);
  EXPECT_EQ(run(sized("last", 80, 500)), "place 0");
  EXPECT_EQ(victims(), "low");
}

TEST_F(Preemption, AnUpdateCountsItsPredecessorsRoomOnce) {
  establish(sized("low", 10, 500, 4));
  Job job = sized("high", 80, 1000, 2);
  app(job).update = UpdateStrategy{.max_parallel = 2, .pull_first = false};
  establish(job);
  resources(job).memory_mb = 1500;
  EXPECT_EQ(run(job), "replace 0 1");
  EXPECT_EQ(victims(), "low low");
  let_clients_work();
  EXPECT_EQ(state.usage_of("a").memory_mb, 4000);
}

TEST_F(Preemption, SparesAPluginThatAVolumeOnTheNodeNeeds) {
  Job plugin = sized("plugin", 10, 4000, 1, "system");
  app(plugin).tasks.front().csi_plugin_config = TaskCsiPluginConfig{.id = "disks", .type = "node"};
  establish(plugin);
  state.put(share(CsiClaim{.id = "c", .plugin_id = "disks", .node_id = "a", .step = ClaimStep::withdrawn}));
  EXPECT_EQ(run(sized("high", 80, 100)), "queue 1");
  state.exchange<CsiClaim>("c", nullptr);
  EXPECT_EQ(evaluate(), "place 0");
  EXPECT_EQ(victims(), "plugin");
}

TEST_F(Preemption, SparesAPluginsOnlyController) {
  Job plugin = sized("plugin", 10, 4000);
  app(plugin).tasks.front().csi_plugin_config = TaskCsiPluginConfig{.id = "disks", .type = "controller"};
  establish(plugin);
  EXPECT_EQ(run(sized("high", 80, 100)), "queue 1");
}

// Whatever order the ends come in, those that may be running fit on their node.
TEST(PreemptionProperty, NoNodeIsEverOverfull) {
  for (uint64_t seed = 1; seed <= 40; ++seed) {
    SCOPED_TRACE(seed);
    World world({"a", "b"}, seed);
    world.config.preemption_config = {true, true, true, true};
    SeededRandom dice(seed);
    const auto roll = [&](int below) { return static_cast<int>(dice.below(below)); };
    for (int step = 0; step < 60; ++step) {
      const int number = roll(6);
      Job job = sized(fmt::format("j{}", number), 10 + 10 * number, 300 + 100 * roll(15), roll(4), "batch");
      world.run(job);
      for (const Ref<Allocation>& alloc : world.state.table<Allocation>().with_prefix("")) {
        if (!is_terminal(*alloc) || has_ended(*alloc) || roll(3) > 0) continue;
        world.change(*alloc, [](Allocation& ended) { ended.client_status = ClientStatus::complete; });
      }

      const auto lingers = [&](const std::string& id, const Allocation& beside) {
        const Ref<Allocation> other = world.state.find<Allocation>(id);
        return other && !has_ended(*other) && other->node_id == beside.node_id;
      };
      const auto waits = [&](const Allocation& alloc) {
        for (auto earlier = world.state.find<Allocation>(alloc.previous_allocation);
             earlier && earlier->node_id == alloc.node_id;
             earlier = world.state.find<Allocation>(earlier->previous_allocation)) {
          if (!has_ended(*earlier)) return true;
        }
        return std::ranges::any_of(alloc.awaited_allocations,
                                   [&](const auto& id) { return lingers(id, alloc); });
      };
      std::map<std::string, int64_t> running;
      std::map<std::string, int64_t> wanted;
      for (const Ref<Allocation>& alloc : world.state.table<Allocation>().with_prefix("")) {
        const bool starts =
            alloc->client_status == ClientStatus::pending && !is_terminal(*alloc) && !waits(*alloc);
        if (starts)
          world.change(*alloc, [](Allocation& begun) { begun.client_status = ClientStatus::running; });
        const int64_t memory = alloc->allocated_resources->peak_memory_mb;
        if (starts || alloc->client_status == ClientStatus::running) running[alloc->node_id] += memory;
        if (!is_terminal(*alloc)) wanted[alloc->node_id] += memory;
      }
      for (const char* node : {"a", "b"}) {
        ASSERT_LE(running[node], 4000) << "step " << step;
        ASSERT_LE(wanted[node], 4000) << "step " << step;
      }
    }
  }
}

TEST_F(Preemption, AReplacementThatPullsAndItsIncumbentNeedTheirRoomOnlyOnce) {
  change_node("a", [](Node& node) { node.drivers["docker"] = node.drivers.at("raw_exec"); });
  establish(sized("bystander", 10, 1000));
  Job job = sized("web", 20, 2000);
  app(job).tasks.front().driver = "docker";
  app(job).tasks.front().config = {R"({"image":"app"})"};
  establish(job);
  run(with_new_release(job));
  ASSERT_TRUE(alloc("0").takeover);

  EXPECT_EQ(run(sized("fitting", 90, 1000)), "place 0");
  EXPECT_EQ(victims(), "");
  EXPECT_EQ(run(sized("small", 90, 1000)), "place 0");
  EXPECT_EQ(victims(), "bystander");
  EXPECT_EQ(run(sized("large", 90, 1000)), "place 0");
  EXPECT_EQ(victims(), "web web");
}

}  // namespace
}  // namespace berth::scheduler
