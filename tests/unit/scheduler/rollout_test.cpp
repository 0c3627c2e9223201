#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

Job rolling(int count, int max_parallel, int canary = 0, const std::string& type = "service") {
  Job job = make_job(count, type);
  app(job).update = UpdateStrategy{.max_parallel = max_parallel, .canary = canary};
  return job;
}

void make_ineligible(Node& node) {
  node.scheduling_eligibility = Eligibility::ineligible;
}

TEST(Rollout, StepsWaitForHealth) {
  World world;
  world.establish(rolling(5, 2));
  EXPECT_EQ(world.run(with_new_release(rolling(5, 2))), "replace 0 1");
  EXPECT_EQ(world.rollout().desired_total, 5);
  EXPECT_EQ(world.evaluate(), "");

  world.change("0", [](Allocation& alloc) { alloc.deployment_status = {.healthy = true}; });
  EXPECT_EQ(world.evaluate(), "replace 2");
  world.let_clients_work();
  world.set_deployment_status(DeploymentStatus::paused);
  EXPECT_EQ(world.evaluate(), "");
  world.set_deployment_status(DeploymentStatus::running);
  EXPECT_EQ(world.evaluate(), "replace 3 4");
}

TEST(Rollout, CanariesMayOutnumberTheGroupButNotWithoutBound) {
  for (const auto& [asked, tried] : {std::pair{3, 3}, {2'000'000'000, 102}}) {
    World world;
    world.establish(rolling(2, 1));
    world.run(with_new_release(rolling(2, 1, asked)));
    EXPECT_EQ(world.rollout().desired_canaries, tried);
  }
}

TEST(Rollout, ThereIsNoDeploymentWithoutAStrategyOrWithoutWork) {
  World world;
  world.establish(rolling(3, 0));
  EXPECT_EQ(world.run(with_new_release(rolling(3, 0))), "replace 0 1 2");
  EXPECT_EQ(world.run(rolling(0, 1)), "stop 0 1 2");
  EXPECT_EQ(world.deployment(), nullptr);
}

TEST(Rollout, AnUpdateInPlaceMustProveItsHealthAgain) {
  World world;
  world.establish(rolling(2, 1));
  EXPECT_EQ(world.run(rolling(1, 1)), "stop 1, update 0");
  EXPECT_EQ(world.alloc("0").deployment_id, world.deployment()->id);
  EXPECT_EQ(world.deployment()->job_version, 1);
  EXPECT_EQ(health_of(world.alloc("0")), std::nullopt);
}

TEST(Rollout, AFailureIsRetriedOnlyWithLeaveAndHoldsUpTheRest) {
  World world;
  world.establish(rolling(3, 1));
  world.run(with_new_release(rolling(3, 1)));
  world.fail("0");
  world.now += 1min;
  EXPECT_EQ(world.evaluate(), "");
  world.change("0", [](Allocation& alloc) { alloc.desired_transition.reschedule = true; });
  EXPECT_EQ(world.evaluate(), "replace 0");
}

TEST(Rollout, AFailedVersionSpreadsNoFurther) {
  World world;
  world.establish(rolling(2, 1));
  world.run(with_new_release(rolling(2, 1)));
  world.let_clients_work();
  world.fail("0");
  world.set_deployment_status(DeploymentStatus::failed);
  world.now += 1h;
  world.take_down("a");
  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "lose 1, replace 1");
  EXPECT_EQ(world.alloc("1").job->version, 0);
  EXPECT_TRUE(world.plan.deployments.empty());

  EXPECT_EQ(world.run(rolling(2, 1)), "update 1, replace 0") << "a revert";
}

TEST(Rollout, WhatADeploymentLeftUndoneIsStaggered) {
  World world;
  world.establish(rolling(3, 1));
  world.establish(with_new_release(rolling(3, 1)));
  EXPECT_EQ(world.evaluate(), "replace 1");
  ASSERT_EQ(world.plan.follow_ups.size(), 1);
  EXPECT_EQ(world.plan.follow_ups[0].wait_until, world.now + 30s);
}

TEST(Canary, RunsBesideTheOldAndTakesItsIndexWhenPromoted) {
  World world;
  world.establish(rolling(3, 1, 2));
  EXPECT_EQ(world.rollout().desired_canaries, 0) << "a first version has nothing to be tried against";
  EXPECT_EQ(world.run(with_new_release(rolling(3, 1, 2))), "canary 0 1");
  EXPECT_EQ(world.rollout().placed_canaries, StringList({world.alloc("0").id, world.alloc("1").id}));
  world.let_clients_work();
  EXPECT_EQ(world.evaluate(), "");
  world.promote();
  EXPECT_EQ(world.evaluate(), "stop 0 1, replace 2");
  EXPECT_FALSE(is_terminal(world.alloc("0")));
}

TEST(Canary, ThoseBeyondTheCountGoAtPromotion) {
  World world;
  world.establish(rolling(1, 1, 2));
  EXPECT_EQ(world.run(with_new_release(rolling(1, 1, 2))), "canary 0 1");
  world.promote();
  EXPECT_EQ(world.evaluate(), "stop 0 1");
  EXPECT_EQ(world.live().size(), 1);
}

TEST(Canary, IsStoppedWhenSupersededOrFailed) {
  World world;
  const Job first = rolling(2, 1, 1);
  world.establish(first);
  world.run(with_new_release(first));
  EXPECT_EQ(world.run(with_new_release(with_new_release(first))), "stop 0, canary 0");
  world.set_deployment_status(DeploymentStatus::failed);
  EXPECT_EQ(world.evaluate(), "stop 0");
  EXPECT_EQ(world.evaluate(), "");
  EXPECT_EQ(world.run(first), "update 0 1");
}

TEST(Canary, ALostNodeIsMadeGoodVersionForVersion) {
  World world;
  world.establish(rolling(2, 1, 1));
  EXPECT_EQ(world.run(with_new_release(rolling(3, 1, 1))), "canary 0");
  world.take_down("a");
  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "lose 0 0 1, replace 0 1, canary 0");
  EXPECT_EQ(world.alloc("1").job->version, 0);
  EXPECT_EQ(world.alloc("1").deployment_id, "");
  ASSERT_EQ(world.rollout().placed_canaries.size(), 1);
  EXPECT_EQ(world.state.find<Allocation>(world.rollout().placed_canaries[0])->node_id, "b");
}

TEST(System, FollowsTheNodes) {
  World world({"a", "b", "c"});
  Job job = make_job(1, "system");
  job.constraints = {{"${meta.role}", "storage", "!="}};
  const auto make_storage = [](Node& node) { node.meta["role"] = "storage"; };
  world.change_node("c", make_storage);
  EXPECT_EQ(world.run(job), "place a b");
  EXPECT_TRUE(world.plan.failures.empty());
  EXPECT_EQ(world.rollout().desired_total, 2);

  world.add(make_node("d"));
  world.change_node("a", make_ineligible);
  world.change_node("b", make_storage);
  EXPECT_EQ(world.evaluate(), "stop b, place d");
  world.take_down("d");
  EXPECT_EQ(world.evaluate(), "lose d");
  EXPECT_EQ(world.rollout().desired_total, 1);
  world.add(make_node("d"));
  EXPECT_EQ(world.evaluate(), "replace d");
  EXPECT_EQ(world.run(make_job(0, "system")), "stop a d");
}

TEST(System, AFullNodeIsAFailureButAnUnsuitableOneIsNot) {
  World world({"a", "b"});
  Job job = make_job(1, "system");
  job.constraints = {{"${meta.gpu}", "yes", "="}};
  EXPECT_EQ(world.run(job), "");
  EXPECT_TRUE(world.plan.failures.empty());

  world.change_node("b", [](Node& node) { node.reserved_resources.memory.memory_mb = 3950; });
  EXPECT_EQ(world.run(make_job(1, "system")), "place a, queue 1");
  EXPECT_EQ(world.failure().dimension_exhausted, (Map<int>{{"memory", 1}}));
  EXPECT_EQ(world.rollout().desired_total, 1);
}

TEST(System, RollsNodeByNodeOnTheSamePort) {
  World world({"a", "b", "c"});
  Job job = rolling(1, 1, 0, "system");
  app(job).networks = {{.reserved_ports = {{.label = "http", .value = 80}}}};
  world.establish(job);
  world.change_node("c", make_ineligible);
  EXPECT_EQ(world.run(with_new_release(job)), "replace a");
  EXPECT_EQ(world.rollout().desired_total, 2);
  EXPECT_EQ(world.evaluate(), "");
  world.let_clients_work();
  EXPECT_EQ(world.evaluate(), "replace b");
}

TEST(System, CanariesAreAPercentageAndNewNodesWaitForThem) {
  World world({"a", "b", "c"});
  world.establish(rolling(1, 3, 50, "system"));
  EXPECT_EQ(world.run(with_new_release(rolling(1, 3, 50, "system"))), "canary a b");
  world.let_clients_work();
  world.add(make_node("d"));
  EXPECT_EQ(world.evaluate(), "");
  world.promote();
  EXPECT_EQ(world.evaluate(), "replace c, place d");
}

TEST(System, AFailedAllocationComesBackAfterAPause) {
  World world;
  world.establish(make_job(1, "system"));
  world.fail("a");
  EXPECT_EQ(world.evaluate(), "postpone a");
  world.now += 30s;
  EXPECT_EQ(world.evaluate(), "replace a");
}

TEST(System, DistinctPropertyLimitsTheNodes) {
  World world({"a", "b"});
  Job job = make_job(1, "system");
  job.constraints = {{"${node.datacenter}", "", "distinct_property"}};
  EXPECT_EQ(world.run(job), "place a");
  EXPECT_EQ(world.evaluate(), "");
  EXPECT_TRUE(world.plan.failures.empty());
}

TEST(Sysbatch, RunsOncePerNodeAndVersion) {
  World world({"a", "b"});
  world.establish(make_job(1, "sysbatch"));
  world.complete("a");
  world.fail("b");
  world.now += 1h;
  world.add(make_node("c"));
  EXPECT_EQ(world.evaluate(), "place c");
  EXPECT_EQ(world.run(with_new_release(make_job(1, "sysbatch"))), "replace c, place a b");
}

}  // namespace
}  // namespace berth::scheduler
