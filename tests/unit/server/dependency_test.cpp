#include "launch_harness.hpp"

namespace berth::server {
namespace {

class Dependencies : public LaunchTest {
 protected:
  static std::string service(const std::string& id, const std::string& awaited,
                             const std::string& version = "1") {
    return job_with(id, fmt::format(R"(depends_on "{}" {{}})", awaited), "service", version);
  }

  void expect_wait(const std::string& id, const std::string& words) {
    EXPECT_THAT(live(id), IsEmpty());
    EXPECT_EQ(job(id)->status, "pending");
    EXPECT_THAT(*job(id)->status_description, HasSubstr(words));
  }

  bool needs_operator(const std::string& id) {
    const auto wait = from_json<DependencyWait>(call("GET /v1/job/" + id + "/dependency-wait").body);
    return std::ranges::any_of(wait->awaited, &AwaitedJob::needs_operator);
  }

  ScriptedNode& node = add_node();
};

TEST_F(Dependencies, AJobStartsTheMomentTheOtherIsHealthy) {
  submit(service("web", "db"));
  expect_wait("web", R"(waits for job "db" to be healthy or complete (there is no such job))");
  submit(job_file("db", 2));
  node.report(live("db").at(0)->id, ClientStatus::running, true);
  node.report(live("db").at(1)->id, ClientStatus::running);
  stay_down(1s);
  call("PUT /v1/job/web/evaluate");
  expect_wait("web", "to be healthy (its deployment is under way)");
  EXPECT_EQ(deployment("web"), nullptr);

  node.report(live("db").at(1)->id, ClientStatus::running, true);
  EXPECT_THAT(live("web"), SizeIs(1));
  EXPECT_EQ(job("web")->status_description, "");
  EXPECT_EQ(call("GET /v1/job/web/dependency-wait").body, "null");
}

TEST_F(Dependencies, AFailureKeepsTheJobWaitingUntilItIsPutRight) {
  submit(job_with("migrate", ""));
  submit(service("api", "migrate"));
  submit(service("web", "api"));
  expect_wait("api", "to be complete (it has not finished)");
  expect_wait("web", "it is itself waiting");
  EXPECT_FALSE(needs_operator("web"));
  finish("migrate", ClientStatus::failed);
  expect_wait("api", "it has failed");
  EXPECT_TRUE(needs_operator("web"));
  call("DELETE /v1/job/migrate");
  expect_wait("api", "it is stopped");
  call("DELETE /v1/job/migrate?purge=true");
  expect_wait("api", "there is no such job");

  submit(job_with("migrate", ""));
  finish("migrate");
  expect_wait("web", "its deployment is under way");
  act(node);
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(Dependencies, AllMustHoldAtOnce) {
  submit(job_file("db"));
  act(node);
  submit(job_with("migrate", ""));
  submit(job_with("web", R"(depends_on "db" {}; depends_on "migrate" {})", "service"));
  finish("db", ClientStatus::failed);
  finish("migrate");
  expect_wait("web", "not all of its allocations are running and healthy");
  executor.advance(1min);
  act(node);
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(Dependencies, TheProofOfCompletionIsKeptWhileAJobNamesIt) {
  submit(job_with("migrate", ""));
  finish("migrate");
  submit(service("web", "migrate"));
  call("PUT /v1/system/gc");
  call("DELETE /v1/job/web");
  act(node);
  submit(service("web", "migrate"));
  EXPECT_THAT(live("web"), SizeIs(1));

  call("DELETE /v1/job/web?purge=true");
  call("PUT /v1/system/gc");
  EXPECT_EQ(job("migrate"), nullptr);
}

TEST_F(Dependencies, ARunningJobIsLeftAloneAndOnlyWarned) {
  submit(job_file("db"));
  act(node);
  submit(service("web", "db"));
  act(node);
  call("DELETE /v1/job/db");
  finish("web", ClientStatus::failed);
  executor.advance(1min);
  EXPECT_THAT(call("PUT /v1/jobs", request_for(service("web", "db", "2"))).body,
              HasSubstr("does not wait for job"));
  EXPECT_EQ(live("web").at(0)->job->version, 1U);

  call("DELETE /v1/job/web");
  submit(service("web", "db", "2"));
  expect_wait("web", "it is stopped");
}

TEST_F(Dependencies, ANewVersionOfAWaitingJobWaitsForWhatItNames) {
  submit(service("web", "db"));
  submit(service("web", "cache", "2"));
  expect_wait("web", R"(job "cache")");
  submit(job_file("db"));
  act(node);
  expect_wait("web", R"(job "cache")");
  submit(job_file("web"));
  EXPECT_THAT(live("web"), SizeIs(1));

  submit(service("idle", "cache"));
  call("DELETE /v1/job/idle");
  EXPECT_EQ(job("idle")->status, "dead");
  EXPECT_THAT(disk["dependency_waits"], IsEmpty());
}

TEST_F(Dependencies, SystemJobsWaitAndAreWaitedForOnEveryNode) {
  ScriptedNode& second = add_node();
  submit(job_with("prepare", "", "sysbatch"));
  submit(job_with("agent", R"(depends_on "prepare" {})", "system"));
  submit(service("web", "agent"));
  node.report(node.assigned.begin()->first, ClientStatus::complete);
  expect_wait("agent", "it has not finished");
  second.report(second.assigned.begin()->first, ClientStatus::complete);
  act(node);
  expect_wait("web", R"(job "agent" to be healthy)");
  act(second);
  EXPECT_THAT(live("web"), SizeIs(1));
}

TEST_F(Dependencies, ASystemJobWithACountOfZeroNeedsAnOperator) {
  submit(job_file("agent", 0, "", "system"));
  submit(service("web", "agent"));
  expect_wait("web", "it has nothing left to run");
  EXPECT_TRUE(needs_operator("web"));
}

TEST_F(Dependencies, EachChildWaitsWhenItsTurnComes) {
  submit(job_file("db"));
  act(node);
  submit(job_with("work", R"(depends_on "db" {}; parameterized { max_running = 1 })"));
  const std::string first = launch("work/dispatch");
  const std::string second = launch("work/dispatch");
  call("DELETE /v1/job/db");
  finish(first);
  expect_wait(second, "it is stopped");
  submit(job_file("db"));
  act(node);
  EXPECT_THAT(live(second), SizeIs(1));
}

TEST_F(Dependencies, ACycleIsRefusedByName) {
  submit(service("a", "b"));
  submit(service("b", "c"));
  EXPECT_THAT(refusal_of(service("c", "a")), HasSubstr("c -> a -> b -> c"));
  EXPECT_THAT(call("PUT /v1/validate/job", request_for(service("c", "a"))).body, HasSubstr("cycle"));

  submit(service("a", "elsewhere"));
  submit(service("c", "a"));
  EXPECT_THAT(call("PUT /v1/job/a/revert", R"({"JobVersion":0})").body, HasSubstr("a -> b -> c -> a"));
}

TEST_F(Dependencies, WhatCanNeverHoldIsRefused) {
  submit(job_file("db"));
  submit(job_with("work", "parameterized {}"));
  EXPECT_THAT(refusal_of(job_with("a", R"(depends_on "db" { condition = "complete" })")),
              HasSubstr("only batch and sysbatch jobs complete"));
  EXPECT_THAT(refusal_of(service("a", "work")), HasSubstr("it only launches other jobs"));
}

}  // namespace
}  // namespace berth::server
