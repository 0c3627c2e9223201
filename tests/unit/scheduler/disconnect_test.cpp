#include <gtest/gtest.h>

#include "world.hpp"

namespace berth::scheduler {
namespace {

Job with_block(DisconnectStrategy block, const std::string& type = "service", int count = 1) {
  Job job = make_job(count, type);
  app(job).disconnect = std::move(block);
  return job;
}

// The job starts on "a". Then "b" joins, and "a" goes silent.
class Disconnect : public ::testing::Test, protected World {
 protected:
  std::string silence(Job job, NodeStatus status = NodeStatus::disconnected) {
    establish(std::move(job));
    original = live().back()->id;
    add(make_node("b"));
    set_status("a", status);
    return evaluate();
  }

  void set_status(const std::string& name, NodeStatus status) {
    change_node(name, [&](Node& node) { node.status = status; });
  }

  void report(const std::string& id, ClientStatus status, Timestamp started = {}) {
    change(*state.find<Allocation>(id), [&](Allocation& alloc) {
      alloc.client_status = status;
      alloc.task_states = share(TaskStates{{"main", {.state = TaskPhase::running, .started_at = started}}});
    });
  }

  std::string come_back(ClientStatus status = ClientStatus::running, Timestamp started = {}) {
    set_status("a", NodeStatus::ready);
    EXPECT_EQ(evaluate(), "") << "before its report";
    report(original, status, started);
    return evaluate();
  }

  std::string original;
};

TEST_F(Disconnect, AStandInRunsUntilLostAfterIsOverAndThenStays) {
  EXPECT_EQ(silence(with_block({.lost_after = 1h})), "miss 0, replace 0");
  EXPECT_EQ(state.find<Allocation>(original)->desired_status, DesiredStatus::run);
  EXPECT_EQ(plan.follow_ups.at(0).wait_until, now + 1h);
  now += 59min;
  EXPECT_EQ(evaluate(), "");
  now += 1min;
  EXPECT_EQ(evaluate(), "lose 0");
  EXPECT_EQ(layout(), "b:1");
}

TEST_F(Disconnect, AGroupWithoutTheBlockIsLostBesideOneWithIt) {
  EXPECT_EQ(silence(make_job(1)), "lose 0, replace 0");
}

struct Contest {
  const char* rule;
  ClientStatus stand_in;
  bool original_restarted;
  const char* layout;
};

class Reconciling : public Disconnect, public ::testing::WithParamInterface<Contest> {};

INSTANTIATE_TEST_SUITE_P(Rules, Reconciling,
                         ::testing::Values(Contest{"keep_original", ClientStatus::running, true, "a:1"},
                                           Contest{"keep_replacement", ClientStatus::pending, false, "b:1"},
                                           Contest{"longest_running", ClientStatus::running, false, "a:1"},
                                           Contest{"longest_running", ClientStatus::running, true, "b:1"},
                                           Contest{"best_score", ClientStatus::running, false, "a:1"},
                                           Contest{"best_score", ClientStatus::pending, false, "a:1"}));

TEST_P(Reconciling, LeavesExactlyTheCountAndStartsNothingMore) {
  silence(with_block({.lost_after = 1h, .reconcile = GetParam().rule}));
  report(alloc("0").id, GetParam().stand_in, now);
  come_back(ClientStatus::running, GetParam().original_restarted ? now + 1s : now - 1s);
  EXPECT_EQ(layout(), GetParam().layout);
  now += 2h;
  EXPECT_EQ(evaluate(), "");
  EXPECT_EQ(state.table<Allocation>().size(), 2U);
}

TEST_F(Disconnect, BestScoreGoesByTheScoresOfThePlacements) {
  Job job = with_block({.lost_after = 1h});
  job.affinities.push_back(
      {.l_target = "${node.unique.name}", .r_target = "b", .operand = "=", .weight = 100});
  silence(job);
  report(alloc("0").id, ClientStatus::running);
  EXPECT_EQ(come_back(), "stop 0");
  EXPECT_EQ(layout(), "b:1");
}

TEST_F(Disconnect, AStandInThatFoundNoRoomIsNotPlacedOnTheReturningNode) {
  establish(with_block({.lost_after = 1h}));
  original = alloc("0").id;
  set_status("a", NodeStatus::disconnected);
  EXPECT_EQ(evaluate(), "miss 0, queue 1");
  EXPECT_EQ(come_back(), "keep 0");
  EXPECT_EQ(state.table<Allocation>().size(), 1U);
}

TEST_F(Disconnect, AnOriginalThatFailedMeanwhileLoses) {
  silence(with_block({.lost_after = 1h, .reconcile = "keep_original"}));
  EXPECT_EQ(come_back(ClientStatus::failed), "stop 0");
  EXPECT_EQ(layout(), "b:1");
}

TEST_F(Disconnect, AnOriginalOfAnObsoleteVersionLoses) {
  Job job = with_block({.lost_after = 1h, .reconcile = "keep_original"});
  app(job).update = UpdateStrategy{.pull_first = false};
  silence(job);
  EXPECT_EQ(run(with_new_release(job)), "replace 0");
  EXPECT_EQ(come_back(), "stop 0");
  EXPECT_EQ(live().at(0)->job->version, 1U);
}

TEST_F(Disconnect, AChangeInPlaceDoesNotOverruleKeepOriginal) {
  Job job = with_block({.lost_after = 1h, .reconcile = "keep_original"});
  silence(job);
  job.priority = 60;
  EXPECT_EQ(run(job), "update 0");
  come_back();
  ASSERT_EQ(layout(), "a:1");
  EXPECT_EQ(live().at(0)->job->version, 1U);
}

TEST_F(Disconnect, WorkThatTheOriginalFinishedIsNotDoneAgain) {
  silence(with_block({.lost_after = 1h, .reconcile = "keep_replacement"}, "batch"));
  EXPECT_EQ(come_back(ClientStatus::complete), "keep 0, stop 0");
  let_clients_work();
  EXPECT_EQ(evaluate(), "");
  EXPECT_EQ(layout(), "");
}

TEST_F(Disconnect, WorkThatTheStandInFinishedStopsTheOriginal) {
  silence(with_block({.lost_after = 1h, .reconcile = "keep_original"}, "batch"));
  complete("0");
  EXPECT_EQ(come_back(), "stop 0");
  EXPECT_EQ(layout(), "");
}

TEST_F(Disconnect, TheOriginalEndsAWholeLineOfStandIns) {
  silence(with_block({.lost_after = 1h, .reconcile = "keep_original"}));
  report(alloc("0").id, ClientStatus::running);
  add(make_node("c"));
  set_status("b", NodeStatus::disconnected);
  EXPECT_EQ(evaluate(), "miss 0, replace 0");
  EXPECT_EQ(come_back(), "lose 0, keep 0, stop 0");
  EXPECT_EQ(layout(), "a:1");
}

TEST_F(Disconnect, ScalingDownEndsTheOriginalWithItsStandIn) {
  Job job = with_block({.lost_after = 1h});
  silence(job);
  app(job).count = 0;
  EXPECT_EQ(run(job), "lose 0, stop 0");
  EXPECT_EQ(state.usage_of("a").allocations, 0);
}

TEST_F(Disconnect, WithReschedulingOffTheReplacementWaitsForLostAfter) {
  Job job = with_block({.lost_after = 1h});
  app(job).reschedule_policy = ReschedulePolicy{.attempts = 0, .unlimited = false};
  EXPECT_EQ(silence(job), "miss 0");
  now += 1h;
  EXPECT_EQ(evaluate(), "lose 0, replace 0");
}

TEST_F(Disconnect, ReplaceFalseNeverStartsASecondCopyUntilAnOperatorStopsTheFirst) {
  Job job = with_block({.lost_after = 1h, .replace = false});
  EXPECT_EQ(silence(job), "miss 0");
  now += 24h;
  take_down("a");
  EXPECT_EQ(evaluate(), "");
  EXPECT_EQ(run(with_new_release(job)), "");
  change("0", [](Allocation& alloc) { alloc.desired_transition.migrate = true; });
  EXPECT_EQ(evaluate(), "lose 0, replace 0");
}

TEST_F(Disconnect, ASystemAllocationIsKeptForItsNode) {
  EXPECT_EQ(silence(with_block({.lost_after = 1h}, "system")), "miss a, place b");
  EXPECT_EQ(come_back(), "keep a");
}

TEST_F(Disconnect, AReplacementWaitsForTheClientToStopAndKill) {
  Job job = with_block({.stop_on_client_after = 90s});
  app(job).shutdown_delay = 2s;
  app(job).tasks.front().kill_timeout = 15s;
  EXPECT_EQ(silence(job, NodeStatus::down), "lose 0");
  EXPECT_EQ(plan.follow_ups.at(0).wait_until, now + 107s);
  now += 106s;
  EXPECT_EQ(run(with_new_release(job)), "");
  now += 1s;
  EXPECT_EQ(evaluate(), "replace 0");
}

TEST_F(Disconnect, MaxClientDisconnectIsLostAfter) {
  Job job = make_job(1);
  app(job).max_client_disconnect = 1h;
  EXPECT_EQ(silence(job), "miss 0, replace 0");
  EXPECT_EQ(plan.follow_ups.at(0).wait_until, now + 1h);
}

TEST_F(Disconnect, PreventRescheduleOnLostIsReplaceFalse) {
  Job job = make_job(1);
  app(job).prevent_reschedule_on_lost = true;
  EXPECT_EQ(silence(job, NodeStatus::down), "miss 0");
  EXPECT_EQ(come_back(), "keep 0");
}

TEST_F(Disconnect, StopAfterClientDisconnectIsStopOnClientAfter) {
  Job job = make_job(1);
  app(job).stop_after_client_disconnect = 90s;
  EXPECT_EQ(silence(job, NodeStatus::down), "lose 0");
  EXPECT_EQ(plan.follow_ups.at(0).wait_until, now + 95s);
}

TEST_F(Disconnect, AStandInThatWasLostIsNoPredecessorOnceTheOriginalIsBack) {
  silence(with_block({.lost_after = 1h, .reconcile = "keep_original"}));
  take_down("b");
  EXPECT_EQ(evaluate(), "lose 0, queue 1");
  come_back();
  set_status("b", NodeStatus::ready);
  set_status("a", NodeStatus::disconnected);
  EXPECT_EQ(evaluate(), "miss 0, replace 0");
  EXPECT_EQ(alloc("0").previous_allocation, original);
  come_back();
  EXPECT_EQ(layout(), "a:1");
}

TEST_F(Disconnect, AnUnknownAllocationDoesNotKeepASecondStandInFromItsRack) {
  Job job = with_block({.lost_after = 1h});
  job.constraints = {{"${node.datacenter}", "1", "distinct_property"}};
  EXPECT_EQ(silence(job), "miss 0, replace 0");
  fail("0");
  now += 1min;
  EXPECT_EQ(evaluate(), "replace 0");
}

TEST_F(Disconnect, AStandInThatLosesTakesItsPullingSuccessorWithIt) {
  Job job = with_block({.lost_after = 1h, .reconcile = "keep_original"});
  app(job).tasks.front().driver = "docker";
  app(job).tasks.front().config = {R"({"image":"app"})"};
  const auto add_docker = [](Node& node) { node.drivers["docker"] = node.drivers.at("raw_exec"); };
  change_node("a", add_docker);
  silence(job);
  change_node("b", add_docker);
  EXPECT_EQ(evaluate(), "replace 0");
  report(alloc("0").id, ClientStatus::running);
  run(with_new_release(job));
  ASSERT_TRUE(alloc("0").takeover);

  come_back();
  EXPECT_FALSE(is_terminal(*state.find<Allocation>(original)));
  ASSERT_TRUE(alloc("0").takeover);
  EXPECT_EQ(alloc("0").takeover->from, original);
  EXPECT_EQ(live().size(), 2U);
}

// The job starts on "a", which is then drained with a surge to "b".
class SilentSurge : public Disconnect {
 protected:
  std::string surge(Job job) {
    establish(std::move(job));
    original = alloc("0").id;
    add(make_node("b"));
    change_node("a", [](Node& node) { node.scheduling_eligibility = Eligibility::ineligible; });
    change("0", [](Allocation& alloc) { alloc.desired_transition.surge = true; });
    EXPECT_EQ(evaluate(), "replace 0");
    report(alloc("0").id, ClientStatus::running);
    return alloc("0").id;
  }
};

TEST_F(SilentSurge, TheReplacementThatRunsAlreadyStaysWhenTheOldNodeFallsSilent) {
  const std::string successor = surge(with_block({.lost_after = 1h}));
  set_status("a", NodeStatus::disconnected);
  evaluate();
  ASSERT_EQ(layout(), "b:1");
  EXPECT_EQ(live().at(0)->id, successor);
  EXPECT_FALSE(live().at(0)->takeover);
}

TEST_F(SilentSurge, AReplacementThatStoppedItselfHidesTheOldAllocationNoLonger) {
  Job job = with_block({.stop_on_client_after = 5s});
  report(surge(job), ClientStatus::lost);
  app(job).count = 0;
  run(job);
  EXPECT_EQ(layout(), "");
}

TEST_F(SilentSurge, TheOldAllocationDoesNotKeepASecondAttemptFromItsRack) {
  Job job = make_job(1);
  job.constraints = {{"${node.datacenter}", "1", "distinct_property"}};
  surge(job);
  fail("0");
  now += 1min;
  EXPECT_EQ(evaluate(), "replace 0");
  EXPECT_EQ(layout(), "a:1 b:1");
}

}  // namespace
}  // namespace berth::scheduler
