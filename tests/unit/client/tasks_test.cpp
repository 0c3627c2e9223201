#include <csignal>

#include <gtest/gtest.h>

#include "fakes.hpp"

namespace berth::client::testing {
namespace {

using Names = std::vector<std::string>;
using drivers::RunEnd;

class Tasks : public ::testing::Test, protected World {
 protected:
  void SetUp() override { ASSERT_TRUE(boot()); }

  void place(Allocation alloc) {
    run();
    server.assign(std::move(alloc));
    run();
  }
  void place(const std::string& type, std::vector<Task> tasks) {
    place(make_alloc("a1", type, std::move(tasks)));
  }

  void exit(const std::string& name, int code) {
    host.exit(name, code);
    run();
  }

  Allocation deployed(const std::string& check, const std::string& deployment = "d1", uint64_t version = 1) {
    TaskGroup group{.tasks = {make_task()}};
    group.update = {.health_check = check, .min_healthy_time = 5s, .healthy_deadline = 30s};
    Allocation alloc = make_alloc("a1", "service", std::move(group), version);
    alloc.deployment_id = deployment;
    return alloc;
  }
  std::optional<bool> health() { return server.reports["a1"].healthy; }
};

TEST_F(Tasks, ServiceRunsAndStops) {
  place("service", {make_task()});
  EXPECT_EQ(status(), ClientStatus::running);
  EXPECT_EQ(host.process("main").launch.env.at("NOMAD_ALLOC_DIR"), "/allocs/a1/alloc");
  EXPECT_EQ(host.process("main").launch.host_env, (StringMap{{"HOME", "/root"}}));

  server.stop("a1");
  run();
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(event_types(), (Names{"Received", "Task Setup", "Started", "Killing", "Terminated", "Killed"}));
  EXPECT_EQ(host.process("main").signals, std::vector{SIGINT});
  EXPECT_TRUE(host.known_runs().empty());
}

TEST_F(Tasks, BatchSuccessIsFinalAndFailureFollowsThePolicy) {
  place("batch", {make_task()});
  for (size_t starts = 1; starts <= 2; ++starts) {
    exit("main", 7);
    run(9s);
    EXPECT_EQ(host.starts().size(), starts);
    run(4s);
    EXPECT_EQ(host.starts().size(), starts + 1);
  }
  exit("main", 7);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_EQ(task().restarts, 2U);
  EXPECT_EQ(task().events.size(), 10U);
  EXPECT_EQ(task().events.back().type, "Not Restarting");

  place(make_alloc("a2", "batch", {make_task("good")}));
  exit("good", 0);
  run(1min);
  EXPECT_EQ(status("a2"), ClientStatus::complete);
  EXPECT_EQ(host.starts().size(), 4U);
}

TEST_F(Tasks, DelayModeWaitsOutTheInterval) {
  Task main = make_task();
  main.restart_policy = {.interval = 1min, .attempts = 0, .delay = 1s, .mode = "delay"};
  place("service", {main});
  exit("main", 0);
  run(58s);
  EXPECT_EQ(status(), ClientStatus::pending);
  run(3s);
  EXPECT_EQ(host.starts().size(), 2U);
}

TEST_F(Tasks, OnlyStartErrorsThatMayHealAreRetried) {
  host.start_failure = {.kind = RunEnd::Kind::failed_to_start, .problem = "no memory", .may_heal = true};
  place("service", {make_task()});
  EXPECT_EQ(event_types().back(), "Restarting");
  host.start_failure->may_heal = false;
  run(13s);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_EQ(task().restarts, 1U);
}

TEST_F(Tasks, UndefinedVariableNeverReachesTheDriver) {
  Task main = make_task();
  main.config.text = R"({"args":["${NOPE}"]})";
  place("service", {main});
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_TRUE(
      task().events.at(2).validation_error.view().starts_with("config.args[0]: ${NOPE} is not defined"));
  EXPECT_TRUE(host.starts().empty());
}

TEST_F(Tasks, DelaysComeBeforeTheSignalAndTheTimeoutIsCapped) {
  Task main = make_task();
  main.shutdown_delay = 2s;
  main.kill_signal = "SIGUSR1";
  main.kill_timeout = 1h;
  host.stubborn = {"main"};
  place(make_alloc("a1", "service", TaskGroup{.tasks = {main}, .shutdown_delay = 3s}));
  server.stop("a1");
  run(4900ms);
  EXPECT_TRUE(host.process("main").signals.empty());
  run(29s);
  EXPECT_EQ(host.process("main").signals, std::vector{SIGUSR1});
  EXPECT_EQ(status(), ClientStatus::running);
  run(2s);
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Tasks, DelaysCanBeWaivedMidway) {
  Task main = make_task();
  main.shutdown_delay = 1h;
  place(make_alloc("a1", "service", TaskGroup{.tasks = {main}, .shutdown_delay = 1h}));
  server.stop("a1");
  run(1min);
  server.allocations["a1"].desired_transition.no_shutdown_delay = true;
  server.stop("a1");
  run();
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Tasks, LifecycleOrder) {
  place("batch", {make_task("cleanup", "poststop"), make_task("notify", "poststart"), make_task(),
                  make_task("init", "prestart"), make_task("proxy", "prestart", true)});
  EXPECT_EQ(host.alive(), (Names{"init", "proxy"}));
  exit("init", 0);
  EXPECT_EQ(host.alive(), (Names{"proxy", "main", "notify"}));
  exit("main", 0);
  EXPECT_EQ(host.alive(), (Names{"proxy", "notify"}));
  exit("notify", 0);
  EXPECT_EQ(host.alive(), Names{"cleanup"});
  EXPECT_EQ(status(), ClientStatus::running);
  exit("cleanup", 0);
  EXPECT_EQ(status(), ClientStatus::complete);
}

TEST_F(Tasks, FailureIsReportedOnlyOnceTheSiblingsAreGone) {
  Task init = make_task("init", "prestart");
  init.restart_policy->attempts = 0;
  host.stubborn = {"proxy"};
  place("service", {init, make_task("proxy", "prestart", true), make_task()});
  exit("init", 3);
  EXPECT_EQ(status(), ClientStatus::running);
  run(6s);
  EXPECT_EQ(status(), ClientStatus::failed);
  EXPECT_EQ(host.starts(), (Names{"init", "proxy"}));
  EXPECT_EQ(task().events.at(1).failed_sibling.view(), "init");
}

TEST_F(Tasks, LeaderStopsFirstAndSidecarsLast) {
  Task leader = make_task("leader");
  leader.leader = true;
  host.stubborn = {"leader", "main", "proxy"};
  place("service", {make_task("proxy", "prestart", true), make_task(), leader});
  server.stop("a1");
  for (const Names& left : {Names{"proxy", "main"}, Names{"proxy"}, Names{}}) {
    run(5100ms);
    EXPECT_EQ(host.alive(), left);
  }
}

TEST_F(Tasks, LeadersEndStopsTheRest) {
  Task leader = make_task("leader");
  leader.leader = true;
  place("batch", {leader, make_task()});
  exit("leader", 0);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_EQ(event_types().at(3), "Leader Task Dead");
}

TEST_F(Tasks, OperatorsSignalAndRestart) {
  host.short_lived = {"init"};
  place("service", {make_task("init", "prestart"), make_task()});
  EXPECT_TRUE(client->signal("a1", "", "hup"));
  EXPECT_EQ(host.process("main").signals, std::vector{SIGHUP});
  EXPECT_EQ(client->signal("a1", "main", "SIGNOPE").error().kind, ErrorKind::invalid);
  EXPECT_EQ(client->signal("a1", "other", "SIGHUP").error().kind, ErrorKind::not_found);
  EXPECT_EQ(client->restart("a1", "init", false).error().kind, ErrorKind::conflict);

  // More often than the policy allows failures.
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(client->restart("a1", "main", false));
    run();
  }
  EXPECT_TRUE(client->restart("a1", "", true));
  run();
  EXPECT_EQ(host.starts(), (Names{"init", "main", "main", "main", "main", "init", "main"}));
  EXPECT_EQ(host.alive(), Names{"main"});
}

TEST_F(Tasks, WhatArrivesStoppedOrEndedDoesNotRun) {
  Allocation stopped = make_alloc("a1", "service", {make_task(), make_task("cleanup", "poststop")});
  Allocation lost = stopped;
  stopped.desired_status = DesiredStatus::stop;
  lost.id = "a2";
  lost.client_status = ClientStatus::lost;
  place(stopped);
  place(lost);
  EXPECT_EQ(status(), ClientStatus::complete);
  EXPECT_FALSE(server.reports.contains("a2"));
  EXPECT_TRUE(host.starts().empty());
}

TEST_F(Tasks, ReplacementWaitsForEveryPredecessor) {
  host.stubborn = {"main"};
  place("service", {make_task()});
  std::string previous = "a1";
  for (const char* id : {"a2", "a3"}) {
    Allocation next = make_alloc(id, "service", {make_task("next")});
    next.previous_allocation = previous;
    server.stop(std::exchange(previous, id));
    place(next);
  }
  EXPECT_EQ(host.starts(), Names{"main"});
  run(5s);
  EXPECT_EQ(host.starts(), (Names{"main", "next"}));
  EXPECT_EQ(status("a3"), ClientStatus::running);
}

TEST_F(Tasks, APreemptorWaitsForAllThatMakeRoomEvenOverARestart) {
  host.stubborn = {"slow"};
  place(make_alloc("a1", "service", {make_task("quick")}));
  place(make_alloc("a2", "service", {make_task("slow")}));
  Allocation preemptor = make_alloc("a3", "service", {make_task("vital")});
  preemptor.awaited_allocations = {"a1", "a2", "never-came"};
  server.stop("a1");
  server.stop("a2");
  place(preemptor);
  crash();
  ASSERT_TRUE(boot());
  run(1s);
  EXPECT_EQ(host.alive(), Names{"slow"});
  EXPECT_EQ(task("vital", "a3").events.back().display_message,
            "Waiting for the allocations that make room for this one to stop");
  run(5s);
  EXPECT_EQ(host.alive(), Names{"vital"});
}

TEST_F(Tasks, HealthNeedsAnUnbrokenRunAndIsJudgedAgainInPlace) {
  place(deployed("task_states"));
  run(4s);
  exit("main", 1);
  run(14s);
  EXPECT_EQ(health(), std::nullopt);
  run(4s);
  EXPECT_EQ(health(), true);

  place(deployed("checks", "d2", 2));
  EXPECT_EQ(health(), std::nullopt);
  run(5s);
  EXPECT_EQ(health(), true);
  EXPECT_EQ(server.reports["a1"].deployment_id, "d2");
  EXPECT_EQ(host.starts().size(), 2U);
  EXPECT_EQ(disk["client_jobs"].size(), 1U);
}

TEST_F(Tasks, MissedDeadlineIsUnhealthy) {
  place(deployed("task_states"));
  for (int i = 0; i < 8; ++i) {
    EXPECT_TRUE(client->restart("a1", "", false));
    run(4s);
  }
  EXPECT_EQ(health(), false);
}

TEST_F(Tasks, OutsideADeploymentHealthGoesByTheMigrateBlock) {
  place(make_alloc("a1", "service",
                   TaskGroup{.tasks = {make_task()}, .migrate = MigrateStrategy{.min_healthy_time = 3s}}));
  run(2s);
  EXPECT_EQ(health(), std::nullopt);
  run(2s);
  EXPECT_EQ(health(), true);
}

TEST_F(Tasks, ManualHealthGetsNoVerdict) {
  place(deployed("manual"));
  run(1min);
  EXPECT_EQ(health(), std::nullopt);
}

TEST_F(Tasks, StopAllSkipsDelaysAndPoststop) {
  Task main = make_task();
  main.shutdown_delay = 1h;
  place("service", {main, make_task("cleanup", "poststop")});
  bool done = false;
  client->stop_all([&] { done = host.alive().empty(); });
  run();
  EXPECT_TRUE(done);
  EXPECT_EQ(host.starts(), Names{"main"});
}

TEST_F(Tasks, ARestartIsAnsweredOnceTheOldRunHasEndedAndMaySkipTheDelay) {
  Task slow = make_task();
  slow.shutdown_delay = 10s;
  place("service", {slow});
  for (const bool no_shutdown_delay : {false, true}) {
    bool is_answered = false;
    ASSERT_TRUE(client->restart("a1", "", false).ok());
    client->await_restart("a1", no_shutdown_delay, [&] { is_answered = true; });
    run(9s);
    EXPECT_EQ(is_answered, no_shutdown_delay);
    run(2s);
    EXPECT_TRUE(is_answered);
  }
  EXPECT_EQ(host.starts().size(), 3U);
}

}  // namespace
}  // namespace berth::client::testing
