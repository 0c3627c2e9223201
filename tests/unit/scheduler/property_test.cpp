#include <algorithm>
#include <array>
#include <set>

#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

// Random jobs, nodes and mishaps from one seed, with the invariants checked after every plan.
class Churn {
 public:
  explicit Churn(uint64_t seed) : random_(seed), world_(no_nodes, seed) {
    world_.config.preemption_config = {true, true, true, true};
    for (int number = 0; number < node_count; ++number) {
      Node node = make_node(node_name(number));
      node.meta["rack"] = std::to_string(pick(3));
      node.node_resources.max_dynamic_port = 20005;
      node.node_max_allocs = pick(2) * 5;
      node.drivers["docker"] = node.drivers.at("raw_exec");
      world_.add(node);
    }
  }

  void step() {
    const std::string id = job_types[pick(job_types.size())];
    world_.turn_to(id);
    if (!world_.job() || pick(4) == 0) {
      world_.submit(next_version(id));
    } else {
      disturb();
    }
    world_.now += std::chrono::seconds(pick(40));
    evaluate();
  }

  // With healthy nodes and clients, every job comes to rest, and a deployment can reach its goal.
  void settle() {
    for (int number = 0; number < node_count; ++number) {
      world_.change_node(node_name(number), [](Node& node) {
        node.status = NodeStatus::ready;
        node.scheduling_eligibility = Eligibility::eligible;
      });
    }
    for (int round = 0; round < 24; ++round) {
      for (const char* id : job_types) {
        world_.turn_to(id);
        help_along();
        evaluate();
      }
    }
    for (const char* id : job_types) {
      world_.turn_to(id);
      evaluate();
      EXPECT_TRUE(world_.plan.allocations.empty() && world_.plan.deployments.empty() &&
                  world_.plan.follow_ups.empty())
          << id << " does not come to rest";
      check_goal_is_reached();
      check_count_is_met();
    }
  }

 private:
  static constexpr int node_count = 4;
  static constexpr std::array job_types = {"service", "service-2", "batch", "system", "sysbatch"};

  static std::string node_name(int number) { return std::to_string(number * 2); }
  int pick(uint64_t bound) { return static_cast<int>(random_.below(bound)); }

  Job next_version(const std::string& id) {
    Job job = make_job(1, id.substr(0, id.find('-')));
    job.id = id;
    job.stop = pick(8) == 0;
    job.priority = 40 + 10 * pick(2);
    choose_disconnect(app(job));
    if (world_.job() && pick(2) == 0) {
      app(job).tasks = world_.job()->task_groups[0].tasks;
      app(job).networks = world_.job()->task_groups[0].networks;
    } else {
      choose_resources(job);
    }
    if (!runs_on_every_node(job)) app(job).count = pick(6);
    if (!runs_to_completion(job)) {
      const int canary = pick(3) * (runs_on_every_node(job) ? 30 : 1);
      app(job).update = UpdateStrategy{.max_parallel = pick(3), .canary = canary};
    }
    const List<Constraint> constraints = {{"${meta.rack}", "0", "!="},
                                          {"", "true", "distinct_hosts"},
                                          {"${meta.rack}", "2", "distinct_property"}};
    if (pick(2) == 0) job.constraints = {constraints[pick(3)]};
    if (pick(3) == 0) job.spreads = {{"${meta.rack}"}};
    return job;
  }

  void choose_disconnect(TaskGroup& group) {
    constexpr std::array rules = {"best_score", "keep_original", "keep_replacement"};
    if (pick(2) == 0) group.disconnect = DisconnectStrategy{.lost_after = 9h, .reconcile = rules[pick(3)]};
    if (pick(8) == 0) group.disconnect = DisconnectStrategy{.replace = false};
    if (pick(8) == 0) group.disconnect = DisconnectStrategy{.stop_on_client_after = 1min};
  }

  void choose_resources(Job& job) {
    resources(job) = {.cpu = 100 + pick(900), .memory_mb = 100 + pick(1200)};
    if (pick(2) == 0) app(job).tasks[0].driver = "docker";
    if (pick(5) == 0) resources(job) = {.cores = 1, .memory_mb = 100};
    List<NetworkResource>& networks = pick(2) == 0 ? app(job).networks : resources(job).networks;
    if (pick(2) == 0) networks = {{.dynamic_ports = {{"http"}}}};
    if (pick(5) == 0)
      networks = {{.reserved_ports = {{"admin", 20000 + pick(2)}}, .dynamic_ports = {{"http"}}}};
  }

  void disturb() {
    const std::vector<Ref<Allocation>> live = world_.live();
    const auto change_one = [&](const std::function<void(Allocation&)>& change) {
      if (!live.empty()) world_.change(*live[pick(live.size())], change);
    };
    const bool is_rolling = world_.deployment() && is_active(*world_.deployment());
    switch (pick(11)) {
      case 0:
        return change_one([](Allocation& alloc) { alloc.client_status = ClientStatus::failed; });
      case 1:
        return change_one([](Allocation& alloc) { alloc.client_status = ClientStatus::complete; });
      case 2:
        return change_one([](Allocation& alloc) { alloc.desired_transition.migrate = true; });
      case 3:
      case 4:
        return world_.change_node(node_name(pick(node_count)), [&](Node& node) {
          const NodeStatus silent = pick(3) == 0 ? NodeStatus::down : NodeStatus::disconnected;
          node.status = pick(2) == 0 ? silent : NodeStatus::ready;
          node.scheduling_eligibility = pick(4) == 0 ? Eligibility::ineligible : Eligibility::eligible;
        });
      case 5:
        if (is_rolling)
          world_.set_deployment_status(pick(2) == 0 ? DeploymentStatus::failed : DeploymentStatus::paused);
        return;
      case 6:
        if (pick(3) == 0) world_.purge();
        return;
      case 7:
        return change_one([&](Allocation& alloc) {
          if (kind_of(*alloc.job) != JobKind::service || alloc.takeover || is_canary(alloc)) return;
          alloc.desired_transition.surge = true;
          world_.change_node(alloc.node_id,
                             [](Node& node) { node.scheduling_eligibility = Eligibility::ineligible; });
        });
      default:
        return help_along();
    }
  }

  void help_along() {
    world_.let_clients_work();
    world_.now += 2h;
    if (!world_.job() || !world_.deployment() || !is_active(*world_.deployment())) return;
    world_.set_deployment_status(DeploymentStatus::running);
    world_.promote();
    for (const Ref<Allocation>& alloc :
         world_.state.allocations_by_job().list(store::job_key(*world_.job()))) {
      if (alloc->client_status != ClientStatus::failed || alloc->desired_transition.reschedule) continue;
      world_.change(*alloc, [](Allocation& failed) { failed.desired_transition.reschedule = true; });
    }
  }

  // A surge lasts only as long as its drain.
  void call_off_surges() {
    for (const Ref<Allocation>& alloc : world_.state.table<Allocation>().with_prefix("")) {
      const Node& node = *world_.state.find<Node>(alloc->node_id);
      if (!alloc->desired_transition.surge || node.scheduling_eligibility != Eligibility::eligible) continue;
      world_.change(*alloc, [](Allocation& staying) { staying.desired_transition.surge.reset(); });
    }
  }

  void evaluate() {
    call_off_surges();
    world_.evaluate();
    std::set<std::string> ids;
    for (const Allocation& alloc : world_.plan.allocations) {
      EXPECT_TRUE(ids.insert(alloc.id).second) << "a plan lists an allocation twice";
    }
    check_slots_are_unique();
    for (const auto& [id, node] : world_.state.table<Node>().rows()) {
      check_node(*node);
    }
  }

  void check_slots_are_unique() const {
    std::set<std::pair<std::string, bool>> slots;
    for (const Ref<Allocation>& alloc : world_.live()) {
      if (alloc->client_status == ClientStatus::unknown) continue;
      if (alloc->takeover) {
        EXPECT_FALSE(is_terminal(*world_.state.find<Allocation>(alloc->takeover->from)));
        EXPECT_TRUE(slots.emplace(alloc->takeover->from, true).second)
            << "two take over from " << alloc->name;
        continue;
      }
      const bool is_system = runs_on_every_node(*alloc->job);
      const Ref<Deployment> deployment = world_.state.find<Deployment>(alloc->deployment_id);
      const bool is_beside =
          !is_system && is_canary(*alloc) && awaits_promotion(deployment->task_groups.at("app"));
      EXPECT_TRUE(slots.emplace(is_system ? alloc->node_id : alloc->name, is_beside).second) << alloc->name;
    }
  }

  // A replacement does not start while its predecessor on the node lives, so either may be running.
  void check_node(const Node& node) const {
    store::NodeUsage before_handover;
    store::NodeUsage after_handover;
    const auto lives_here = [&](const std::string& id) {
      const Ref<Allocation> other = world_.state.find<Allocation>(id);
      return other && other->node_id == node.id && !has_ended(*other);
    };
    std::set<std::string> awaited;
    for (const Ref<Allocation>& alloc : world_.state.allocations_by_node().of(node.id)) {
      awaited.insert(alloc->awaited_allocations.begin(), alloc->awaited_allocations.end());
    }
    for (const Ref<Allocation>& alloc : world_.state.allocations_by_node().of(node.id)) {
      if (has_ended(*alloc)) continue;
      if (!lives_here(alloc->previous_allocation) &&
          std::ranges::none_of(alloc->awaited_allocations, lives_here))
        before_handover.add(*alloc->allocated_resources);
      // One that was stopped before it could take over never starts.
      if (awaited.contains(alloc->id) || (awaits(*alloc, TakeoverCue::images) && is_terminal(*alloc)))
        continue;
      const bool is_standing_by = awaits(*alloc, TakeoverCue::images) && lives_here(alloc->takeover->from);
      if (!lives_here(alloc->next_allocation) && !is_standing_by)
        after_handover.add(*alloc->allocated_resources);
    }
    for (const store::NodeUsage& usage : {before_handover, after_handover}) {
      EXPECT_LE(usage.cpu_shares, node.node_resources.cpu.cpu_shares);
      EXPECT_LE(usage.memory_mb, node.node_resources.memory.memory_mb);
      EXPECT_TRUE(node.node_max_allocs == 0 || usage.allocations <= node.node_max_allocs);
      const auto is_shared = [](const auto& entry) { return entry.second > 1; };
      EXPECT_TRUE(std::ranges::none_of(usage.ports, is_shared)) << "a port was given out twice";
      EXPECT_TRUE(std::ranges::none_of(usage.cores, is_shared)) << "a core was given out twice";
    }
  }

  void check_goal_is_reached() const {
    if (!world_.job() || !world_.plan.failures.empty()) return;
    const Ref<Deployment> deployment = world_.deployment();
    if (!deployment || !is_active(*deployment)) return;
    const auto members = std::ranges::count(world_.live(), deployment->id, &Allocation::deployment_id);
    EXPECT_GE(members, world_.rollout().desired_total) << deployment->job_id;
  }

  // No slot is forgotten or left to two, whatever has met there.
  void check_count_is_met() const {
    const Ref<Job> job = world_.job();
    if (!job || is_stopped(*job) || kind_of(*job) != JobKind::service || !world_.plan.failures.empty())
      return;
    if (world_.deployment() && world_.deployment()->status == DeploymentStatus::failed) return;
    EXPECT_EQ(std::ssize(world_.live()), *job->task_groups[0].count) << *job->id;
  }

  SeededRandom random_;
  World world_;
};

TEST(SchedulerProperty, InvariantsHoldThroughChurnAndJobsComeToRest) {
  for (uint64_t seed = 1; seed <= 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Churn churn(seed);
    for (int step = 0; step < 80 && !HasFailure(); ++step) {
      churn.step();
    }
    churn.settle();
  }
}

TEST(SchedulerProperty, TheSameSeedGivesTheSamePlan) {
  const auto plan_of = [](uint64_t seed) {
    World world({"1", "5", "9", "d"}, seed);
    Job job = make_job(9);
    app(job).networks = {{.dynamic_ports = {{"http"}}}};
    world.run(job);
    std::string text;
    for (const Allocation& alloc : world.plan.allocations) {
      text += fmt::format("{} {} {}\n", alloc.id, alloc.node_id,
                          alloc.allocated_resources->shared.ports[0].value);
    }
    return text;
  };
  EXPECT_EQ(plan_of(7), plan_of(7));
  EXPECT_NE(plan_of(7), plan_of(8));
}

}  // namespace
}  // namespace berth::scheduler
