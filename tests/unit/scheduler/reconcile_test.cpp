#include <algorithm>

#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

Job without_deployments(Job job) {
  app(job).update = UpdateStrategy{.max_parallel = 0};
  return job;
}

Job with_policy(ReschedulePolicy policy) {
  Job job = without_deployments(make_job(1));
  app(job).reschedule_policy = std::move(policy);
  return job;
}

TEST(Reconcile, ScalesByIndexAndStops) {
  World world;
  EXPECT_EQ(world.run(make_job(3)), "place 0 1 2");
  EXPECT_EQ(world.alloc("1").name, "web.app[1]");
  EXPECT_EQ(world.evaluate(), "");
  EXPECT_EQ(world.run(make_job(5)), "update 0 1 2, place 3 4");
  EXPECT_EQ(world.run(make_job(2)), "stop 2 3 4, update 0 1");

  Job renamed = make_job(1);
  app(renamed).name = "api";
  EXPECT_EQ(world.run(renamed), "stop 0 1, place api.0");
  renamed.stop = true;
  EXPECT_EQ(world.run(renamed), "stop api.0");
  EXPECT_EQ(world.deployment()->status, DeploymentStatus::cancelled);
}

TEST(Reconcile, APurgedJobLeavesNothingToItsNamesake) {
  World world;
  world.run(make_job(1));
  world.purge();
  EXPECT_EQ(world.run(make_job(1)), "stop 0, place 0");
  ASSERT_EQ(world.plan.deployments.size(), 2);
  EXPECT_EQ(world.plan.deployments[0].status, DeploymentStatus::cancelled);
  world.purge();
  EXPECT_EQ(world.evaluate(), "stop 0");
}

TEST(Reconcile, AParentOfOtherJobsRunsNothing) {
  Job job = make_job(1, "batch");
  job.parameterized_job.emplace();
  EXPECT_EQ(World().run(job), "");
}

TEST(Reconcile, ALostAllocationIsLinkedToItsReplacementHoweverLateThatComes) {
  World world;
  world.establish(make_job(1));
  const std::string lost = world.alloc("0").id;
  world.take_down("a");
  EXPECT_EQ(world.evaluate(), "lose 0, queue 1");
  EXPECT_EQ(world.alloc("0").desired_status, DesiredStatus::stop);

  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "replace 0");
  EXPECT_EQ(world.alloc("0").previous_allocation, lost);
  EXPECT_EQ(world.state.find<Allocation>(lost)->next_allocation, world.alloc("0").id);
  EXPECT_TRUE(world.plan.deployments.empty());
}

TEST(Reconcile, WhatWasStoppingOnARemovedNodeIsLostToo) {
  World world;
  world.run(make_job(1));
  EXPECT_EQ(world.run(make_job(0)), "stop 0");
  world.state.exchange<Node>("a", nullptr);
  EXPECT_EQ(world.evaluate(), "lose 0");
}

TEST(Reconcile, AMarkedAllocationIsStoppedEvenWithNowhereToGo) {
  World world;
  world.establish(make_job(2));
  world.change_node("a", [](Node& node) { node.scheduling_eligibility = Eligibility::ineligible; });
  world.change("1", [](Allocation& alloc) { alloc.desired_transition.migrate = true; });
  EXPECT_EQ(world.evaluate(), "stop 1, queue 1");
  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "replace 1");
}

TEST(Reconcile, AnUpdateIsInPlaceOnlyWhereTheNodeStillSuits) {
  World world({"a", "b"});
  Job job = without_deployments(make_job(2));
  world.establish(job);
  ASSERT_EQ(world.layout(), "a:1 b:1");
  job.constraints = {{"${node.unique.name}", world.alloc("0").node_name, "="}};
  EXPECT_EQ(world.run(job), "update 0, replace 1");
  EXPECT_EQ(world.alloc("0").job->version, 1);

  job.constraints = {{"", "true", "distinct_hosts"}};
  EXPECT_EQ(world.run(job), "update 0, replace 1");
  EXPECT_EQ(world.layout(), "a:1 b:1");
}

TEST(Reconcile, AnUpdateWithoutRoomLeavesTheOldRunning) {
  World world;
  Job job = make_job(2);
  world.establish(job);
  resources(job).memory_mb = 5000;
  EXPECT_EQ(world.run(job), "queue 1");
  EXPECT_EQ(world.layout(), "a:2");
}

TEST(Reconcile, FinishedBatchWorkRunsAgainOnlyForANewVersion) {
  World world;
  world.establish(make_job(2, "batch"));
  EXPECT_EQ(world.deployment(), nullptr);
  world.complete("0");
  world.take_down("a");
  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "lose 1, replace 1");
  EXPECT_EQ(world.run(make_job(3, "batch")), "update 1, place 0 2");
}

TEST(Reschedule, FailuresCloseTogetherShareOneFollowUp) {
  World world({"a", "b"});
  world.establish(make_job(3));
  world.now += 100ms;
  world.fail("0");
  EXPECT_EQ(world.evaluate(), "postpone 0");
  ASSERT_EQ(world.plan.follow_ups.size(), 1);
  const Evaluation follow_up = world.plan.follow_ups[0];
  EXPECT_EQ(follow_up.wait_until, world.now + 30'900ms);

  world.now += 100ms;
  world.fail("1");
  EXPECT_EQ(world.evaluate(), "postpone 1");
  EXPECT_TRUE(world.plan.follow_ups.empty());
  EXPECT_EQ(world.alloc("1").followup_eval_id, follow_up.id);
  EXPECT_EQ(world.evaluate(), "");

  const std::string failed_on = world.alloc("0").node_id;
  world.now = *follow_up.wait_until;
  EXPECT_EQ(world.evaluate(), "replace 0 1");
  EXPECT_NE(world.alloc("0").node_id, failed_on);
}

TEST(Reschedule, AClientWhoseClockIsBehindGetsTheDelayToo) {
  World world;
  world.establish(make_job(1));
  world.change("0", [&](Allocation& alloc) {
    alloc.create_time = world.now;
    alloc.client_status = ClientStatus::failed;
    alloc.task_states = share(TaskStates{{"main", {.finished_at = world.now - 2h}}});
  });
  EXPECT_EQ(world.evaluate(), "postpone 0");
  world.now += 30s;
  EXPECT_EQ(world.evaluate(), "replace 0");
}

TEST(Reschedule, DelaysGrowByTheirFunctionAndStartAfreshAfterALongRun) {
  const std::vector<std::pair<std::string, std::vector<int>>> cases = {
      {"constant", {5, 5, 5, 5, 5, 5, 5, 5}},
      {"exponential", {5, 10, 20, 40, 50, 50, 50, 50}},
      {"fibonacci", {5, 5, 10, 15, 25, 40, 50, 50}},
  };
  for (const auto& [function, delays] : cases) {
    SCOPED_TRACE(function);
    World world;
    world.establish(with_policy({.delay = 5s, .delay_function = function, .max_delay = 50s}));
    const auto expect_delay = [&](int seconds) {
      world.fail("0");
      world.now += std::chrono::seconds(seconds - 1);
      EXPECT_EQ(world.evaluate(), "postpone 0");
      world.now += 1s;
      EXPECT_EQ(world.evaluate(), "replace 0");
    };
    std::ranges::for_each(delays, expect_delay);
    world.now += 1h;
    expect_delay(delays[0]);
    expect_delay(delays[1]);
    EXPECT_EQ(world.alloc("0").reschedule_tracker->events.size(), 6);
  }
}

TEST(Reschedule, AUsedUpPolicyKeepsTheSlotUntilForcedOrUpdated) {
  World world;
  const Job job = with_policy(
      {.attempts = 7, .interval = 1h, .delay = 5s, .delay_function = "constant", .unlimited = false});
  world.establish(job);
  const auto fail_and_wait = [&] {
    world.fail("0");
    world.now += 5s;
    return world.evaluate();
  };
  for (int attempt = 0; attempt < 7; ++attempt) {
    EXPECT_EQ(fail_and_wait(), "replace 0");
  }
  EXPECT_EQ(fail_and_wait(), "");
  world.now += 2h;
  EXPECT_EQ(world.evaluate(), "");

  world.change("0", [](Allocation& alloc) { alloc.desired_transition.force_reschedule = true; });
  EXPECT_EQ(world.evaluate(), "replace 0");
  EXPECT_EQ(fail_and_wait(), "replace 0") << "the earlier attempts have left the interval";

  world.fail("0");
  EXPECT_EQ(world.run(with_new_release(job)), "replace 0");
  EXPECT_EQ(world.alloc("0").reschedule_tracker, nullptr);
}

TEST(Reschedule, AFailedAllocationWaitsForRoom) {
  World world;
  world.establish(make_job(1));
  world.fail("0");
  world.now += 1min;
  world.take_down("a");
  EXPECT_EQ(world.evaluate(), "queue 1");
  world.add(make_node("b"));
  EXPECT_EQ(world.evaluate(), "replace 0");
  EXPECT_EQ(world.alloc("0").reschedule_tracker->events.size(), 1);
}

}  // namespace
}  // namespace berth::scheduler
