#include "harness.hpp"

namespace berth::server {
namespace {

using Durability = ServerTest;

TEST_F(Durability, NothingLeavesBeforeItIsStored) {
  const ScriptedNode& node = add_node();
  const std::string request = request_for(job_file("web"));
  storage->latency = 1s;
  const Exchange write = begin("PUT /v1/jobs", request);
  const Exchange read = begin("GET /v1/job/web");
  executor.advance(999ms);
  EXPECT_FALSE(write->ended || read->ended);
  EXPECT_THAT(node.assigned, IsEmpty());
  executor.advance(1ms);
  EXPECT_EQ(write->response.status, 200);
  EXPECT_EQ(read->response.status, 200);
  EXPECT_THAT(node.assigned, SizeIs(1));
}

TEST_F(Durability, AnObjectThatIsStoredIsReadWithoutWaitingForOthers) {
  submit(job_file("old"));
  submit(job_file("changed"));
  const std::string request = request_for(job_file("changed", 2));
  storage->latency = 1s;
  const Exchange write = begin("PUT /v1/jobs", request);
  executor.settle();
  const Exchange stored = begin("GET /v1/job/old");
  const Exchange changed = begin("GET /v1/job/changed");
  const Exchange list = begin("GET /v1/jobs");
  executor.advance(999ms);
  EXPECT_EQ(stored->response.status, 200);
  EXPECT_TRUE(stored->ended);
  EXPECT_FALSE(changed->ended || list->ended);
  executor.advance(1ms);
  EXPECT_TRUE(changed->ended && list->ended);
}

TEST_F(Durability, AFullDiskFailsWritesWhileReadsShowWhatIsStored) {
  const ScriptedNode& node = add_node();
  const std::string request = request_for(job_file("web"));
  storage->latency = 1s;
  storage->fault = failure("the disk is full");
  const Exchange write = begin("PUT /v1/jobs", request);
  const Exchange read = begin("GET /v1/job/web");
  executor.advance(1h);
  EXPECT_EQ(write->response.status, 500);
  EXPECT_THAT(write->response.body, HasSubstr("the disk is full"));
  EXPECT_EQ(read->response.status, 404);
  EXPECT_THAT(node.assigned, IsEmpty());
  EXPECT_TRUE(node.connected);
}

TEST_F(Durability, AReportThatWasNotStoredIsNotAcknowledged) {
  ScriptedNode& node = add_node();
  submit(job_file("web"));
  storage->fault = failure("the disk is full");
  node.report(live("web").at(0)->id, ClientStatus::running);
  EXPECT_THAT(node.acks, ElementsAre(HasSubstr("the disk is full")));
  EXPECT_EQ(summary("web"), GroupSummary{.starting = 1});
}

TEST_F(Durability, WorkThatAFullDiskHeldUpResumesByItself) {
  ScriptedNode& doomed = add_node();
  submit(job_file("web"));
  act(doomed);
  const ScriptedNode& spare = add_node();
  storage->fault = failure("the disk is full");
  doomed.go_silent();
  executor.advance(5min);
  EXPECT_THAT(spare.assigned, IsEmpty());
  storage->fault.reset();
  executor.advance(1min);
  EXPECT_THAT(spare.assigned, SizeIs(1));
}

TEST_F(Durability, ADelayedRescheduleAndABlockedJobOutliveARestart) {
  ScriptedNode& node = add_node();
  submit(job_file("once", 1, "", "batch"));
  submit(job_file("huge", 15));
  node.report(live("once").at(0)->id, ClientStatus::failed);
  restart();
  node.connect(*server);
  add_node();
  EXPECT_THAT(live("huge"), SizeIs(15));
  EXPECT_THAT(live("once"), IsEmpty());
  executor.advance(5s);
  EXPECT_THAT(live("once"), SizeIs(1));
}

// Jobs come and go, nodes fall silent, the disk fails and the server crashes. Whatever the order,
// what was acknowledged is there, and once the faults stop every job has exactly what it asked for.
TEST_F(Durability, EveryOrderingOfFaultsConverges) {
  for (int node = 0; node < 4; ++node) {
    add_node();
  }
  SeededRandom dice(2026);
  std::map<std::string, size_t> wanted;
  for (int step = 0; step < 1500; ++step) {
    const std::string id = fmt::format("job{}", dice.below(3));
    ScriptedNode& node = *nodes[dice.below(nodes.size())];
    const uint64_t roll = dice.below(20);
    if (roll < 3) {
      const int count = static_cast<int>(dice.below(5));
      const std::string file = job_file(id, count, "update {\nprogress_deadline = \"99h\"\n}", "service",
                                        std::to_string(dice.below(2)));
      if (call("PUT /v1/jobs", request_for(file)).status == 200) wanted[id] = count;
    } else if (roll == 3) {
      if (call(fmt::format("DELETE /v1/job/{}?purge={}", id, dice.below(2))).status == 200) wanted[id] = 0;
    } else if (roll == 4) {
      restart();
    } else if (roll == 5) {
      storage->fault = failure("the disk is full");
    } else if (roll == 6) {
      node.go_silent();
    } else if (roll == 7) {
      call("PUT /v1/system/gc");
    } else if (roll == 8 && !live(id).empty()) {
      node.report(live(id).back()->id, ClientStatus::failed);
    } else if (roll < 12) {
      node.connect(*server);
    } else if (roll < 16) {
      act(node);
    } else {
      storage->fault.reset();
      executor.advance(dice.below(30) * 1s);
    }

    if (step % 100 != 99) continue;
    storage->fault.reset();
    for (int round = 0; round < 12; ++round) {
      for (const auto& each : nodes) {
        each->connect(*server);
        act(*each);
      }
      executor.advance(10min);
    }
    for (const auto& [name, count] : wanted) {
      ASSERT_THAT(live(name), SizeIs(count)) << name << " at step " << step;
      if (!job(name)) continue;
      ASSERT_EQ(summary(name).running, static_cast<int>(count)) << name << " at step " << step;
      ASSERT_EQ(summary(name).starting + summary(name).queued, 0) << name << " at step " << step;
      ASSERT_TRUE(!deployment(name) || !is_active(*deployment(name))) << name << " at step " << step;
    }
  }
}

}  // namespace
}  // namespace berth::server
