#include "fixture.hpp"
#include "server/failover/coverage.hpp"

namespace berth::sim {
namespace {

class Failover : public VolumeTest {
 protected:
  explicit Failover(int machines = 2, bool attaches = true)
      : VolumeTest({.machines = machines, .attaches = attaches, .has_leases = true}) {}

  bool moves(Duration limit) {
    return cluster.run_until([&] { return !cluster.users().empty() && cluster.users()[0].machine != "m1"; },
                             limit);
  }

  // The very same process, without a pause.
  bool keeps_running(Duration time) {
    const size_t starts = m1.host.starts().size();
    const bool was_stopped =
        cluster.run_until([&] { return cluster.who() != std::vector<std::string>{"db@m1"}; }, time);
    return !was_stopped && m1.host.starts().size() == starts;
  }

  NodeLease lease() { return *cluster.state().find<NodeLease>(m1.node_id()); }

  std::string outlook() {
    return server::failover_of(cluster.state(),
                               **cluster.state().csi_claims_by_node().of(m1.node_id()).begin());
  }

  void restart_servers() {
    cluster.kill_servers();
    cluster.start_servers();
  }
};

class FailoverWithThreeVouchers : public Failover {
 protected:
  FailoverWithThreeVouchers() : Failover(4) {}
};

class FailoverWithoutAnAttachStep : public Failover {
 protected:
  FailoverWithoutAnAttachStep() : Failover(2, false) {}
};

TEST_F(Failover, CutOffNodeStopsAndUnmountsBeforeItsVolumeMoves) {
  start_on_m1();
  EXPECT_THAT(outlook(), HasSubstr("moves by itself"));
  cluster.cut_off(m1);
  EXPECT_TRUE(keeps_running(17s));
  cluster.run(4s);
  EXPECT_THAT(cluster.who(), IsEmpty());
  EXPECT_THAT(m1.mounts.table, IsEmpty());
  EXPECT_EQ(m1.lease_tally().self_stops, 1);
  EXPECT_TRUE(moves(9s));
  EXPECT_EQ(lease().fences.at("time"), 1);

  cluster.reconnect(m1);
  cluster.run(10s);
  EXPECT_THAT(cluster.who(), ElementsAre("db@m2"));
  stop();
  expect_released();
}

TEST_F(FailoverWithoutAnAttachStep, TaskOfADeadAgentIsFrozenAndNeverThawed) {
  m1.host.stubborn = {"db"};
  start_on_m1({.in_task = "kill_timeout = \"30s\""});
  m1.kill_agent();
  EXPECT_TRUE(moves(30s));
  EXPECT_THAT(m1.host.alive(), SizeIs(1));
  m1.start_agent();
  cluster.run(1s);
  EXPECT_THAT(m1.host.alive(), IsEmpty());
  EXPECT_EQ(m1.lease_tally().freezes, 1);
}

// Its next agent has a new epoch or not, and the vouchers but no server.
TEST(FailoverReturn, CrashAtAnyStepOfItThawsNothing) {
  for (int steps = 0; steps < 120; ++steps) {
    Cluster cluster(1, {.attaches = false, .has_leases = true});
    cluster.submit({});
    cluster.run(2s);
    Machine& holder = cluster.machine(cluster.users().at(0).machine == "m1" ? 1 : 2);
    holder.host.stubborn = {"db"};
    holder.kill_agent();
    cluster.run(31s);
    holder.start_agent();
    holder.storage->latency = 1s;
    for (int step = 0; step < steps; ++step) {
      cluster.step();
    }
    holder.kill_agent();
    cluster.cut_off_from_servers(holder);
    holder.start_agent();
    cluster.run(10s);
    ASSERT_THAT(cluster.chronicle.violations, IsEmpty()) << steps;
    ASSERT_THAT(cluster.users(), SizeIs(1));
  }
}

TEST_F(Failover, NodeThatReachesItsVoucherIsFencedOnceThatHasBeenTold) {
  start_on_m1();
  cluster.cut_off_from_servers(m1);
  EXPECT_TRUE(keeps_running(30s));
  EXPECT_TRUE(moves(20s));
}

TEST_F(Failover, VouchersKeepTasksRunningWithoutAServerAndThroughRestarts) {
  start_on_m1();
  cluster.kill_servers();
  EXPECT_TRUE(keeps_running(2min));
  for (Machine* machine : {&m1, &m2}) {
    machine->kill_agent();
    EXPECT_TRUE(keeps_running(5s));
    machine->start_agent();
    EXPECT_TRUE(keeps_running(1min));
  }
  cluster.start_servers();
  EXPECT_TRUE(keeps_running(2min));
}

TEST_F(Failover, TaskGoesOnWithTheLeaseRegainedAndUsesNoAttempt) {
  start_on_m1();
  const std::string alloc_id = allocation().id;
  cluster.kill_servers();
  for (int round = 0; round < 3; ++round) {
    cluster.cut_off(m2);
    EXPECT_TRUE(runs({}, 21s));
    cluster.run(1s);
    cluster.reconnect(m2);
    EXPECT_TRUE(runs({"db@m1"}));
  }
  cluster.start_servers();
  cluster.run(5s);
  EXPECT_EQ(cluster.users().at(0).alloc_id, alloc_id);
  EXPECT_THAT(events(), Not(HasSubstr("Attempt")));
}

TEST_F(Failover, FrozenTaskIsThawedIfItsGrantStands) {
  start_on_m1();
  cluster.kill_servers();
  m1.kill_agent();
  EXPECT_TRUE(runs({}, 26s));
  cluster.run(1min);
  m1.start_agent();
  EXPECT_TRUE(runs({"db@m1"}, 1s));
  EXPECT_THAT(m1.host.starts(), SizeIs(1));
  EXPECT_TRUE(keeps_running(1min));
}

TEST_F(Failover, AgentThatReturnsJustAfterTheLeaseStopsNothing) {
  start_on_m1();
  cluster.kill_servers();
  cluster.run(1min);
  const Duration left = m1.lease_tally().time_left.value();
  m1.kill_agent();
  cluster.run(left + 1s);
  m1.start_agent();
  EXPECT_TRUE(keeps_running(1min));
}

TEST_F(Failover, NodeThatHasDiedIsOfferedNoNewTerms) {
  start_on_m1();
  m1.power_off();
  cluster.run(8s);
  cluster.request(fmt::format("PUT /v1/node/{}/purge", m2.node_id()));
  EXPECT_FALSE(cluster.run_until([&] { return lease().offered.has_value(); }, 10s));
}

TEST_F(Failover, NewLeaderWaitsOutWhatItsPredecessorMayHaveRenewed) {
  cluster.settings.heartbeats.ttl_after_restart = 1s;
  start_on_m1();
  m1.kill_agent();
  restart_servers();
  EXPECT_FALSE(moves(28s));
  EXPECT_TRUE(moves(3s));
}

TEST_F(Failover, FenceIsFinishedWheneverTheServerRestarts) {
  start_on_m1();
  cluster.cut_off_from_servers(m1);
  for (const Duration time : {21s, 5s, 28s}) {
    cluster.run(time);
    restart_servers();
  }
  EXPECT_TRUE(moves(31s));
}

TEST_F(Failover, NodePlacedOnWhileAlreadySilentIsFencedToo) {
  m1.power_off();
  cluster.request(fmt::format("PUT /v1/node/{}/eligibility", m2.node_id()),
                  R"({"Eligibility":"ineligible"})");
  cluster.submit({.mode = "multi-node-single-writer"});
  cluster.run(1s);
  cluster.request(fmt::format("PUT /v1/node/{}/eligibility", m2.node_id()), R"({"Eligibility":"eligible"})");
  EXPECT_TRUE(moves(2min));
}

TEST_F(FailoverWithThreeVouchers, OneMayBeMissing) {
  start_on_m1();
  ASSERT_THAT(lease().accepted->vouchers, SizeIs(3));
  cluster.cut_off(m1);
  cluster.cut_off(m2);
  EXPECT_TRUE(moves(31s));
}

TEST_F(FailoverWithThreeVouchers, NodeWithTwoOfThemKeepsItsVolume) {
  start_on_m1();
  for (const size_t number : {1, 2, 3}) {
    cluster.cut_off_from_servers(cluster.machine(number));
  }
  EXPECT_TRUE(keeps_running(5min));
  EXPECT_THAT(claim().waits_for, HasSubstr("may still be vouching"));
  EXPECT_THAT(claim().waits_for, HasSubstr("berth node fence"));

  cluster.reconnect(m2);
  EXPECT_TRUE(moves(35s));
}

TEST_F(Failover, NodeWithoutAVoucherDoesNotStopItself) {
  start_on_m1();
  m2.power_off();
  cluster.run(25s);
  EXPECT_THAT(outlook(), HasSubstr("no other client"));
  cluster.cut_off(m1);
  EXPECT_TRUE(keeps_running(5min));
}

TEST_F(FailoverWithoutAnAttachStep, ClaimThatAFenceSparesKeepsWhatItSharedWithARevokedOne) {
  const JobPlan shared{.mode = "single-node-multi-writer"};
  JobPlan spared = shared;
  spared.id = "spared";
  spared.in_group = "disconnect { replace = false }";
  start_on_m1(shared);
  cluster.submit(spared);
  ASSERT_TRUE(runs({"db@m1", "spared@m1"}));
  m1.power_off();
  cluster.run(40s);
  ASSERT_EQ(lease().fences.at("time"), 1);
  stop("db");
  m1.start_agent();
  EXPECT_TRUE(runs({"spared@m1"}));
  cluster.run(1s);
  EXPECT_EQ(cluster.state().table<CsiClaim>().size(), 1U);
}

class FailoverOnThreeServers : public VolumeTest {
 protected:
  FailoverOnThreeServers() : VolumeTest({.servers = 3, .machines = 5, .has_leases = true}) {}
};

TEST_F(FailoverOnThreeServers, TakesHalfAMinute) {
  start_on_m1();
  m1.kill_agent();
  cluster.run(25s);
  EXPECT_THAT(cluster.who(), IsEmpty());
  EXPECT_TRUE(cluster.run_until([&] { return !cluster.who().empty(); }, 5s));
}

TEST_F(FailoverOnThreeServers, DeposedLeaderRenewsNothing) {
  start_on_m1();
  const std::string old_leader = cluster.leader()->host();
  for (const ServerMachine& server : cluster.servers) {
    if (server.host() == old_leader) continue;
    cluster.network.block_both_ways(server.host(), old_leader);
    cluster.network.block_both_ways(server.host(), m1.name());
  }
  EXPECT_TRUE(
      cluster.run_until([&] { return cluster.who().size() == 1 && cluster.who()[0] != "db@m1"; }, 2min));
}

TEST(FailoverWithADyingLeader, ThatHoldsTheVolumeTakesNoLonger) {
  Cluster cluster(1, {.servers = 3, .machines = 3, .has_leases = true, .shares_agents = true});
  cluster.submit({});
  cluster.run(3s);
  Machine& holder = *std::ranges::find(cluster.machines, cluster.users().at(0).machine, &Machine::name);
  while (cluster.leader() == nullptr || cluster.leader()->host() != holder.name()) {
    cluster.etcd.depose_leader();
    cluster.run(10s);
  }
  ASSERT_THAT(cluster.who(), ElementsAre("db@" + holder.name()));
  holder.power_off();
  cluster.leader()->kill_agent();
  EXPECT_TRUE(cluster.run_until([&] { return !cluster.users().empty(); }, 33s));
  EXPECT_THAT(cluster.chronicle.violations, IsEmpty());
}

// Each change set and each call to the plugin is a step, from the silence to the new writer.
TEST(FailoverWithADyingLeader, IsFinishedWhateverTheStep) {
  bool is_past_the_end = false;
  int steps = 0;
  for (; !is_past_the_end; ++steps) {
    Cluster cluster(1, {.servers = 3, .machines = 5, .has_leases = true});
    cluster.submit({});
    cluster.run(3s);
    const std::string holder = cluster.users().at(0).machine;
    std::ranges::find(cluster.machines, holder, &Machine::name)->kill_agent();
    const auto has_moved = [&] { return !cluster.users().empty() && cluster.users()[0].machine != holder; };
    const auto progress = [&] {
      return cluster.leader()->server()->context().store.index() + cluster.provider.calls.size();
    };
    for (int step = 0; step < steps && !has_moved(); ++step) {
      cluster.run_until([&, before = progress()] { return progress() != before || has_moved(); });
    }
    is_past_the_end = has_moved();
    cluster.leader()->kill_agent();
    ASSERT_TRUE(cluster.run_until(has_moved, 90s)) << steps;
    ASSERT_THAT(cluster.chronicle.violations, IsEmpty()) << steps;
  }
  EXPECT_GT(steps, 8);
}

class SparedFromFailover : public Failover,
                           public ::testing::WithParamInterface<std::pair<JobPlan, const char*>> {};

INSTANTIATE_TEST_SUITE_P(
    Jobs, SparedFromFailover,
    ::testing::Values(std::pair(JobPlan{.machine = "m1"}, "no other node suits"),
                      std::pair(JobPlan{.in_group = "disconnect { replace = false }"}, "replace = false"),
                      std::pair(JobPlan{.in_group = "disconnect { lost_after = \"1h\" }"}, "lost_after")));

TEST_P(SparedFromFailover, RunsOnWhileCutOff) {
  start_on_m1(GetParam().first);
  cluster.cut_off(m1);
  EXPECT_TRUE(keeps_running(5min));
  EXPECT_THAT(outlook(), HasSubstr(GetParam().second));
}

TEST_F(Failover, TaskOfAnEarlierReleaseIsNotTakenToStop) {
  m1.kill_agent();
  m1.keeps_leases = false;
  m1.start_agent();
  cluster.run(1s);
  start_on_m1();
  EXPECT_THAT(outlook(), HasSubstr("accepted no lease"));

  m1.kill_agent();
  m1.keeps_leases = true;
  m1.start_agent();
  cluster.run(5s);
  EXPECT_THAT(outlook(), HasSubstr("release without leases"));
  m1.kill_agent();
  EXPECT_TRUE(keeps_running(5min));
}

class FenceCommand : public Failover {
 protected:
  FenceCommand() {
    cluster.settings.failover = {.by_time = false,
                                 .fence_command = [this](const Node& node, std::function<void(Status)> done) {
                                   asked.push_back(node.name);
                                   return cluster.executor.after(1s, [this, done = std::move(done)] {
                                     if (works) m1.power_off();
                                     done(works ? Status() : failure("no route to the BMC"));
                                   });
                                 }};
    restart_servers();
    cluster.run(5s);
    start_on_m1();
  }

  std::vector<std::string> asked;
  bool works = false;
};

TEST_F(FenceCommand, IsRepeatedUntilItSucceeds) {
  cluster.cut_off(m1);
  EXPECT_TRUE(keeps_running(1min));
  EXPECT_THAT(claim().waits_for, HasSubstr("the fence command failed: no route to the BMC"));
  works = true;
  EXPECT_TRUE(moves(70s));
  EXPECT_THAT(asked, ::testing::Each("m1"));
  EXPECT_EQ(lease().fences.at("command"), 1);
}

TEST_F(FenceCommand, IsNotRunByAServerThatHearsFromNobody) {
  cluster.cut_off(m1);
  cluster.run(3s);
  cluster.cut_off(m2);
  cluster.run(5min);
  EXPECT_THAT(asked, IsEmpty());
}

}  // namespace
}  // namespace berth::sim
