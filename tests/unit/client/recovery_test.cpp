#include <algorithm>

#include <gtest/gtest.h>

#include "fakes.hpp"
#include "support/recording_responder.hpp"

namespace berth::client::testing {
namespace {

using Names = std::vector<std::string>;

// False if there were fewer.
bool take_steps(World& world, int count) {
  for (int i = 0; i < count; ++i) {
    if (!world.executor.step()) return false;
  }
  return true;
}

void crash_and_boot(World& world) {
  world.crash();
  ASSERT_TRUE(world.boot());
}

void forbid_false_ends(World& world) {
  world.server.on_report = [&world](const protocol::AllocReport& report) {
    EXPECT_TRUE(!has_ended(report.client_status) || world.host.alive().empty());
  };
}

TEST(Crash, BetweenAnyTwoStepsOfABatchEachTaskRunsOnce) {
  const Allocation alloc = make_alloc("a1", "batch",
                                      {make_task("init", "prestart"), make_task("proxy", "prestart", true),
                                       make_task(), make_task("z", "poststop")});
  bool more = true;
  for (int first = 0; more; ++first) {
    for (const int second : {1, 2, 3, 5, 8, 13, 1000}) {
      SCOPED_TRACE(fmt::format("crashes after {} and {} steps", first, second));
      World world;
      world.settings.gc_max_allocs = 0;
      world.host.short_lived = {"init", "main", "z"};
      forbid_false_ends(world);
      world.server.assign(alloc);
      ASSERT_TRUE(world.boot());
      more = take_steps(world, first);
      crash_and_boot(world);
      take_steps(world, second);
      crash_and_boot(world);
      world.run(2s);

      ASSERT_EQ(world.status(), ClientStatus::complete);
      Names starts = world.host.starts();
      std::ranges::sort(starts);
      ASSERT_EQ(starts, (Names{"init", "main", "proxy", "z"}));
      ASSERT_TRUE(world.host.known_runs().empty() && world.host.directories.empty());
      ASSERT_TRUE(world.disk["client_allocations"].empty() && world.disk["client_jobs"].empty());
      ASSERT_EQ(world.server.hellos.front().node.id, world.client->node().id);
    }
  }
}

TEST(Crash, BetweenAnyTwoStepsOfAStopNothingStartsAgain) {
  bool more = true;
  for (int steps = 0; more; ++steps) {
    SCOPED_TRACE(steps);
    World world;
    forbid_false_ends(world);
    world.server.assign(make_alloc("a1", "service", {make_task()}));
    ASSERT_TRUE(world.boot());
    world.run();
    world.server.stop("a1");
    more = take_steps(world, steps);
    world.set_reachable(false);
    crash_and_boot(world);
    world.run(1min);
    world.set_reachable(true);
    world.run(2s);
    ASSERT_EQ(world.status(), ClientStatus::complete);
    ASSERT_EQ(world.host.starts(), Names{"main"});
    ASSERT_EQ(world.host.process("main").signals.size(), 1U);
  }
}

class Recovery : public ::testing::Test, protected World {
 protected:
  void start_with(const std::string& type) {
    server.assign(make_alloc("a1", type, {make_task()}));
    ASSERT_TRUE(boot());
    run();
    ASSERT_EQ(status(), ClientStatus::running);
  }

  void reboot_without_server() {
    crash();
    host.lose_power();
    boot_id = "boot-2";
    set_reachable(false);
    ASSERT_TRUE(boot());
    run(1min);
  }
};

TEST_F(Recovery, ExitCodeIsCollectedWithNoServer) {
  start_with("batch");
  set_reachable(false);
  crash();
  host.exit("main", 0);
  ASSERT_TRUE(boot());
  run();
  EXPECT_EQ(client->find("a1").value().allocation->client_status, ClientStatus::complete);
  set_reachable(true);
  run(2s);
  EXPECT_EQ(event_types(), (Names{"Received", "Task Setup", "Started", "Terminated"}));
}

TEST_F(Recovery, AfterARebootTasksWaitForTheServer) {
  start_with("service");
  reboot_without_server();
  crash_and_boot(*this);
  run(1min);
  EXPECT_TRUE(host.alive().empty());
  set_reachable(true);
  run(2s);
  EXPECT_EQ(host.alive(), Names{"main"});
}

TEST_F(Recovery, AfterARebootWhatWasReplacedStaysDown) {
  start_with("service");
  reboot_without_server();
  server.allocations["a1"].client_status = ClientStatus::lost;
  server.assign(server.allocations["a1"]);
  set_reachable(true);
  run(2s);
  EXPECT_EQ(host.starts(), Names{"main"});
  EXPECT_EQ(task().state, TaskPhase::dead);
}

TEST_F(Recovery, AfterARebootSystemJobsStartAtOnce) {
  start_with("system");
  reboot_without_server();
  EXPECT_EQ(host.alive(), Names{"main"});
}

TEST(Reboot, ATaskThatHandledTheShutdownSignalUsesNoAttempt) {
  struct Case {
    const char* type;
    int exit_code;
    ClientStatus status;
  };
  for (const auto& [type, exit_code, status] :
       {Case{"service", 0, ClientStatus::running}, Case{"service", 1, ClientStatus::running},
        Case{"batch", 143, ClientStatus::running}, Case{"batch", 0, ClientStatus::complete},
        Case{"batch", 1, ClientStatus::failed}}) {
    SCOPED_TRACE(fmt::format("{} exits {}", type, exit_code));
    Task task = make_task();
    task.restart_policy->attempts = 0;
    World world;
    world.server.assign(make_alloc("a1", type, {task}));
    ASSERT_TRUE(world.boot());
    world.run();
    world.crash();
    world.host.exit("main", exit_code);
    world.boot_id = "boot-2";
    ASSERT_TRUE(world.boot());
    world.run(2s);
    EXPECT_EQ(world.status(), status);
    EXPECT_EQ(std::ranges::count(world.event_types(), "Terminated"), 1);
  }
}

TEST(Damage, ToAnyRecordEndsTheTaskAndSaysSo) {
  for (const char* table : {"client_allocations", "client_allocation_states", "client_jobs"}) {
    for (const std::string& content : {std::string(), std::string(64, '\0'), std::string("{}")}) {
      SCOPED_TRACE(table);
      World world;
      forbid_false_ends(world);
      world.host.stubborn = {"main"};
      world.server.assign(make_alloc("a1", "batch", {make_task()}));
      ASSERT_TRUE(world.boot());
      world.run();
      world.crash();
      world.disk[table].begin()->second = content;
      ASSERT_TRUE(world.boot());
      world.run(10s);
      EXPECT_EQ(world.status(), ClientStatus::failed);
      EXPECT_EQ(world.host.starts(), Names{"main"});
    }
  }
}

TEST_F(Recovery, NewerFormatIsRefused) {
  disk["client_node"]["format"] = "2";
  const Status started = boot();
  ASSERT_FALSE(started);
  EXPECT_NE(started.error().message.find("newer"), std::string::npos);
}

TEST_F(Recovery, FullDiskStartsNothingAndReportsNothingButStillStops) {
  start_with("service");
  storage->fault = failure("disk full");
  server.assign(make_alloc("a2", "batch", {make_task("second")}));
  server.stop("a1");
  run(1min);
  EXPECT_TRUE(host.alive().empty());
  EXPECT_EQ(status(), ClientStatus::running);
  EXPECT_FALSE(server.reports.contains("a2"));

  storage->fault.reset();
  run(1s);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(host.starts(), (Names{"main", "second"}));
}

TEST_F(Recovery, ABurstSharesCommitsAndOneJob) {
  for (int i = 0; i < 50; ++i) {
    server.assign(make_alloc(fmt::format("a{}", i), "service", {make_task()}));
  }
  ASSERT_TRUE(boot());
  storage->latency = 5ms;
  run();
  EXPECT_EQ(host.alive().size(), 50U);
  EXPECT_LE(storage->commits, 5);
  EXPECT_EQ(disk["client_jobs"].size(), 1U);
}

TEST_F(Recovery, SilentServerIsRedialledAndToldWhatItMissed) {
  start_with("batch");
  run(1min);
  EXPECT_EQ(server.hellos.size(), 1U);
  server.silent = true;
  host.exit("main", 0);
  run(6s);
  EXPECT_EQ(server.hellos.size(), 2U);
  EXPECT_EQ(client->connected_server(), "");
  server.silent = false;
  run(7s);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(client->connected_server(), "one:4647");
}

TEST_F(Recovery, RefusedReportsAreSentAgain) {
  start_with("batch");
  server.report_fault = "disk full";
  host.exit("main", 0);
  run(3s);
  server.report_fault.clear();
  run(2s);
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Recovery, OlderStateAndOtherClustersStopNothing) {
  start_with("service");
  server.send(protocol::Assignments{.index = 1, .removed = {"a1"}});
  server.allocations.clear();
  server.index = 1;
  crash_and_boot(*this);
  run(5s);
  server.index = 100;
  server.cluster_id = "another";
  run(5s);
  EXPECT_EQ(host.alive(), Names{"main"});

  const auto answer = std::make_shared<berth::testing::RecordingResponder>();
  client->forward({.method = "GET", .target = "/v1/jobs"}, answer);
  EXPECT_EQ(answer->response.status, 503);
  EXPECT_NE(answer->response.body.find("belongs to cluster"), std::string::npos);
}

TEST_F(Recovery, ARequestWaitsForTheAnswerToTheHelloUnlessItsCallerLeaves) {
  server.silent = true;
  Names asked;
  server.api = [&](const Request& request, const auto& responder) {
    asked.push_back(request.target);
    responder->send({});
  };
  crash_and_boot(*this);
  run(1s);
  const auto patient = std::make_shared<berth::testing::RecordingResponder>();
  const auto hasty = std::make_shared<berth::testing::RecordingResponder>();
  client->forward({.method = "PUT", .target = "/hasty"}, hasty);
  client->forward({.method = "PUT", .target = "/patient"}, patient);
  hasty->go_away();
  run();
  EXPECT_FALSE(patient->ended);

  server.silent = false;
  server.send(protocol::Welcome{.cluster_id = server.cluster_id, .heartbeat_ttl = 10s});
  run();
  EXPECT_EQ(patient->response.status, 200);
  EXPECT_EQ(asked, Names{"/patient"});
}

TEST_F(Recovery, ARequestFailsWithAHelloThatIsNotAnswered) {
  server.silent = true;
  crash_and_boot(*this);
  run(1s);
  const auto answer = std::make_shared<berth::testing::RecordingResponder>();
  client->forward({.method = "GET", .target = "/v1/jobs"}, answer);
  run(3s);
  EXPECT_EQ(answer->response.status, 503);
  EXPECT_NE(answer->response.body.find("no answer for 3s"), std::string::npos);
}

TEST_F(Recovery, AServerThatRemembersAnAllocationAgainHearsOfItsEnd) {
  host.stubborn = {"main"};
  start_with("service");
  const Allocation as_it_was = server.allocations.at("a1");
  server.remove("a1");
  run();
  server.assign(as_it_was);
  server.report_fault = "the disk is full";
  run(1min);
  ASSERT_TRUE(host.alive().empty());
  server.report_fault.clear();
  run(2s);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(host.starts(), Names{"main"});
}

TEST_F(Recovery, OlderStateRevivesNothingEvenAfterTheRecordIsCollected) {
  start_with("service");
  const Allocation as_it_was = server.allocations.at("a1");
  const uint64_t old_index = server.index;
  server.stop("a1");
  run();
  server.remove("a1");
  run(1min);
  ASSERT_FALSE(client->find("a1"));

  Allocation stale = as_it_was;
  stale.client_status = ClientStatus::pending;
  server.send(protocol::Assignments{.index = old_index, .allocations = {share(stale)}});
  server.allocations["a1"] = stale;
  server.index = old_index;
  run();
  crash_and_boot(*this);
  run(1min);
  EXPECT_FALSE(client->find("a1"));
  EXPECT_EQ(host.starts(), Names{"main"});
}

TEST_F(Recovery, WhatTheServerForgetsIsStoppedAndDeleted) {
  start_with("service");
  host.removal_fault = failure("a mount");
  server.remove("a1");
  run();
  EXPECT_TRUE(host.alive().empty());
  EXPECT_TRUE(client->find("a1"));
  host.removal_fault.reset();
  run(1min);
  EXPECT_FALSE(client->find("a1"));
  EXPECT_TRUE(host.directories.empty() && disk["client_allocation_states"].empty());
}

TEST_F(Recovery, CollectionTakesTheOldestEndedAndNeverCausesASecondRun) {
  settings.gc_max_allocs = 2;
  start_with("service");
  host.short_lived = {"quick"};
  for (const char* id : {"b2", "b1"}) {
    server.assign(make_alloc(id, "batch", {make_task("quick")}));
    run();
  }
  EXPECT_EQ(host.directories, (std::set<std::string>{"a1", "b1"}));

  std::vector<bool> results;
  client->collect("a1", [&](const Status& status) { results.push_back(status.ok()); });
  server.report_fault = "not now";
  server.assign(make_alloc("b3", "batch", {make_task("quick")}));
  run();
  client->collect_all([&](const Status& status) { results.push_back(status.ok()); });
  run();
  EXPECT_EQ(results, (std::vector{false, true}));
  EXPECT_EQ(host.directories, std::set<std::string>{"a1"});
  crash_and_boot(*this);
  run(5s);
  EXPECT_EQ(host.starts().size(), 4U);
}

}  // namespace
}  // namespace berth::client::testing
