#include "harness.hpp"

namespace berth::server {
namespace {

using Jobs = ServerTest;

TEST_F(Jobs, AJobAndItsPlacementsShareOneSync) {
  const ScriptedNode& node = add_node();
  const int before = storage->commits;
  submit(job_file("web", 3));
  EXPECT_EQ(storage->commits, before + 1);
  EXPECT_THAT(node.assigned, SizeIs(3));
  EXPECT_EQ(summary("web"), GroupSummary{.starting = 3});
  EXPECT_EQ(job("web")->status, "running");
}

TEST_F(Jobs, OnlyAChangeMakesAVersion) {
  submit(job_file("web", 0));
  submit(job_file("web", 0));
  EXPECT_EQ(job("web")->version, 0U);
  for (int version = 2; version <= 10; ++version) {
    submit(job_file("web", 0, "", "service", std::to_string(version)));
  }
  EXPECT_EQ(job("web")->version, 9U);
  EXPECT_THAT(state().versions_of(*job("web")), SizeIs(settings.job_tracked_versions));
  EXPECT_EQ(call("PUT /v1/job/web/revert", R"({"JobVersion":0})").status, 404);
  EXPECT_EQ(call("PUT /v1/job/web/revert", R"({"JobVersion":5})").status, 200);
  EXPECT_THAT(job("web")->task_groups[0].tasks[0].config.text, HasSubstr("/bin/v6"));
}

TEST_F(Jobs, TheServerSetsTheHighestPriority) {
  const std::string urgent = request_for(replace_all(job_file("web", 0), "type =", "priority = 200\ntype ="));
  EXPECT_THAT(call("PUT /v1/jobs", urgent).body, HasSubstr("job_max_priority of 100"));
  settings.job_max_priority = 200;
  restart();
  EXPECT_EQ(call("PUT /v1/jobs", urgent).status, 200);
}

TEST_F(Jobs, ARefusedRequestChangesNothing) {
  submit(job_file("web"));
  const std::string same = request_for(job_file("web"));
  const auto with = [&](const std::string& member) { return "{" + member + "," + same.substr(1); };
  struct Case {
    std::string line;
    std::string body;
    int status;
    std::string names;
  };
  const std::vector<Case> cases{
      {"PUT /v1/jobs", "{", 400, "malformed JSON"},
      {"PUT /v1/jobs", "{}", 400, "Job"},
      {"PUT /v1/jobs", R"({"Job":{"TaskGroups":[{"Count":"x"}]}})", 400, "Job.TaskGroups[0].Count"},
      {"PUT /v1/jobs", R"({"Job":{"ID":"a","TaskGroups":[null]}})", 400, "group"},
      {"PUT /v1/jobs", request_for(job_file("web", 1, "", "batch")), 400, "cannot become a batch job"},
      {"PUT /v1/jobs", request_for(job_file("big", 1'000'000)), 400, "count"},
      {"PUT /v1/jobs", with(R"("EnforceIndex":true)"), 409, "already exists"},
      {"PUT /v1/jobs", with(R"("EnforceIndex":true,"JobModifyIndex":99)"), 409, "has changed"},
      {"PUT /v1/jobs", with(R"("EvalPriority":101)"), 400, "priority"},
      {"PUT /v1/jobs?namespace=defualt", same, 400, R"(did you mean "default")"},
      {"PUT /v1/jobs?region=mars", same, 400, "mars"},
      {"PUT /v1/job/other", same, 400, "other"},
      {"DELETE /v1/job/web?purge=perhaps", "", 400, "purge"},
      {"DELETE /v1/job/web/summary", "", 405, "DELETE"},
      {"DELETE /v1/job/web%00", "", 400, "NUL"},
      {"DELETE /v1/namespace/default", "", 400, "default"},
      {"PUT /v1/namespace/a%20b", "{}", 400, "letters"},
      {"GET /v1/nothing", "", 404, "/v1/nothing"},
  };
  const testing::FakeDisk before = disk;
  for (const Case& refused : cases) {
    const Response reply = call(refused.line, refused.body);
    EXPECT_EQ(reply.status, refused.status) << refused.line << ": " << reply.body;
    EXPECT_THAT(reply.body, HasSubstr(refused.names));
  }
  EXPECT_EQ(disk, before);
}

TEST_F(Jobs, AnIdMayHoldSlashesAndLookLikeARoute) {
  submit(job_file("team/summary", 0));
  EXPECT_THAT(call("GET /v1/job/team%2Fsummary").body, HasSubstr(R"("TaskGroups")"));
  EXPECT_THAT(call("GET /v1/job/team/summary/summary").body, HasSubstr(R"("Queued")"));
}

TEST_F(Jobs, APurgedJobsAllocationsDoNotCountForItsNamesake) {
  ScriptedNode& node = add_node();
  submit(job_file("web"));
  act(node);
  call("DELETE /v1/job/web?purge=true");
  submit(job_file("web"));
  restart();
  node.connect(*server);
  act(node);
  EXPECT_EQ(summary("web"), GroupSummary{.running = 1});
  EXPECT_THAT(ids("/v1/job/web/allocations"), SizeIs(1));
  EXPECT_THAT(ids("/v1/job/web/allocations?all=true"), SizeIs(2));
}

TEST_F(Jobs, ABlockedJobTakesRoomOnlyOnceItsHolderHasEnded) {
  ScriptedNode& node = add_node();
  submit(job_file("first", 10));
  submit(job_file("second", 1));
  EXPECT_EQ(summary("second").queued, 1);
  EXPECT_EQ(job("second")->status, "pending");

  call("DELETE /v1/job/first");
  EXPECT_THAT(live("second"), IsEmpty());
  act(node);
  EXPECT_EQ(summary("second"), GroupSummary{.starting = 1});
  EXPECT_THAT(ids("/v1/evaluations?status=blocked"), IsEmpty());
}

TEST_F(Jobs, FreedRoomGoesToTheHigherPriority) {
  ScriptedNode& node = add_node();
  submit(job_file("holder", 10));
  submit(job_file("low", 10));
  submit(replace_all(job_file("high", 10), "type =", "priority = 90\ntype ="));
  call("DELETE /v1/job/holder");
  act(node);
  EXPECT_THAT(live("high"), SizeIs(10));
  EXPECT_THAT(live("low"), IsEmpty());
}

TEST_F(Jobs, AJobHasOneBlockedEvaluationHoweverOftenItIsSubmitted) {
  for (int round = 0; round < 5; ++round) {
    submit(job_file("web"));
  }
  EXPECT_THAT(ids("/v1/evaluations?status=blocked"), SizeIs(1));
  call("DELETE /v1/job/web");
  EXPECT_THAT(ids("/v1/evaluations?status=blocked"), IsEmpty());
  EXPECT_EQ(summary("web").queued, 0);
}

TEST_F(Jobs, AStoppedAllocationIsReplaced) {
  ScriptedNode& node = add_node();
  submit(job_file("web"));
  act(node);
  const std::string old_id = live("web").at(0)->id;
  EXPECT_EQ(call("PUT /v1/allocation/" + old_id + "/stop").status, 200);
  EXPECT_EQ(node.assigned.at(old_id)->desired_status, DesiredStatus::stop);
  EXPECT_EQ(live("web").at(0)->previous_allocation, old_id);
}

TEST_F(Jobs, APoolWithNoNodeGetsAWarning) {
  add_node();
  const std::string file = replace_all(job_file("web"), "type =", "node_pool = \"gpu\"\ntype =");
  EXPECT_THAT(call("PUT /v1/jobs", request_for(file)).body, HasSubstr("no node is in the pool"));
}

TEST_F(Jobs, MemoryMaxWithoutOversubscriptionGetsAWarning) {
  const std::string file = replace_all(job_file("web"), "memory = 100", "memory_max = 900");
  EXPECT_THAT(call("PUT /v1/jobs", request_for(file)).body,
              HasSubstr("memory_oversubscription_enabled is off"));
}

TEST_F(Jobs, ASystemJobThatSuitsNoNodeGetsAWarningAndNoFailure) {
  add_node();
  const std::string file =
      job_file("shipper", 1, "constraint {\nattribute = \"${meta.gpu}\"\nvalue = \"yes\"\n}", "system");
  EXPECT_THAT(call("PUT /v1/jobs", request_for(file)).body, HasSubstr("no node suits"));
  EXPECT_THAT(ids("/v1/evaluations?status=blocked"), IsEmpty());
}

TEST_F(Jobs, ANamespaceStaysWhileADeadJobInItCouldWake) {
  ScriptedNode& node = add_node();
  call("PUT /v1/namespace/dev", "{}");
  call("PUT /v1/jobs?namespace=dev", request_for(job_file("sweep", 1, "", "sysbatch")));
  node.report(node.assigned.begin()->first, ClientStatus::complete);
  EXPECT_EQ(call("DELETE /v1/namespace/dev").status, 409);
  call("DELETE /v1/job/sweep?namespace=dev");
  EXPECT_EQ(call("DELETE /v1/namespace/dev").status, 200);
}

TEST_F(Jobs, ANamespaceCanForbidADriver) {
  call("PUT /v1/namespace/safe", R"({"Capabilities":{"DisabledTaskDrivers":["raw_exec"]}})");
  const Response reply = call("PUT /v1/jobs?namespace=safe", request_for(job_file("web")));
  EXPECT_EQ(reply.status, 400);
  EXPECT_THAT(reply.body, HasSubstr(R"(the driver "raw_exec" of task "main" is not allowed)"));
}

}  // namespace
}  // namespace berth::server
