#include "harness.hpp"

namespace berth::server {
namespace {

using Garbage = ServerTest;

TEST_F(Garbage, AStoppedJobGoesOnlyOnceItsProcessesAreGoneAndLeavesNothing) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 2));
  act(node);
  call("DELETE /v1/job/web");
  call("PUT /v1/system/gc");
  EXPECT_THAT(node.assigned, SizeIs(2));

  act(node);
  executor.advance(3h);
  EXPECT_NE(job("web"), nullptr);
  executor.advance(2h);
  EXPECT_THAT(node.assigned, IsEmpty());
  for (const char* table :
       {"jobs", "job_versions", "job_summaries", "allocations", "evaluations", "deployments"}) {
    EXPECT_THAT(disk[table], IsEmpty()) << table;
  }
}

TEST_F(Garbage, APredecessorStaysWhileItsDiskIsAwaited) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 1, "ephemeral_disk { migrate = true }"));
  act(node);
  const std::string first = live("web").at(0)->id;
  call("PUT /v1/allocation/" + first + "/stop");
  node.report(first, ClientStatus::complete);
  call("PUT /v1/system/gc");
  EXPECT_EQ(call("GET /v1/allocation/" + first + "/disk").body, R"({"Awaited":true,"NodeIsDown":false})");

  call("DELETE /v1/job/web");
  EXPECT_EQ(call("GET /v1/allocation/" + first + "/disk").body, R"({"Awaited":false,"NodeIsDown":false})");
}

TEST_F(Garbage, APurgedJobLeavesNothing) {
  ScriptedNode& node = add_node();
  submit(job_file("web"));
  call("DELETE /v1/job/web?purge=true");
  act(node);
  call("PUT /v1/system/gc");
  for (const char* table : {"job_versions", "allocations", "evaluations", "deployments"}) {
    EXPECT_THAT(disk[table], IsEmpty()) << table;
  }
}

TEST_F(Garbage, ASweepPassesOverNoJobWhateverItsIdAndHoweverManyStay) {
  for (int number = 0; number < 600; ++number) {
    submit(job_file(fmt::format("kept{}", number), 0));
  }
  const std::vector<std::string> kept = ids("/v1/evaluations");
  for (const std::string id : {"kept", "kept-", "kept1a", "web", "web0"}) {
    submit(job_file(id, 0));
    call("DELETE /v1/job/" + id + (id.starts_with("web") ? "?purge=true" : ""));
  }
  call("PUT /v1/system/gc");
  EXPECT_THAT(disk["jobs"], SizeIs(600));
  EXPECT_THAT(disk["job_versions"], SizeIs(600));
  EXPECT_THAT(ids("/v1/evaluations"), ::testing::IsSubsetOf(kept));
}

TEST_F(Garbage, FinishedBatchWorkNeverRunsAgainForHavingBeenCollected) {
  ScriptedNode& node = add_node();
  submit(job_file("crunch", 2, "", "batch"));
  node.report(live("crunch").at(0)->id, ClientStatus::complete);
  call("PUT /v1/system/gc");
  call("PUT /v1/job/crunch/evaluate");
  EXPECT_THAT(live("crunch"), SizeIs(1));
  EXPECT_EQ(summary("crunch"), (GroupSummary{.complete = 1, .starting = 1}));
}

TEST_F(Garbage, ReplacedAllocationsGoButTheirCountsStay) {
  ScriptedNode& node = add_node();
  for (const char* version : {"1", "2"}) {
    submit(job_file("web", 1, "", "service", version));
    act(node);
  }
  call("PUT /v1/system/gc");
  EXPECT_THAT(ids("/v1/allocations"), SizeIs(1));
  EXPECT_THAT(ids("/v1/deployments"), SizeIs(1));
  EXPECT_EQ(summary("web"), (GroupSummary{.complete = 1, .running = 1}));
}

TEST_F(Garbage, WhatRanOnANodeGoesAfterIt) {
  ScriptedNode& node = add_node();
  submit(job_file("sweep", 1, "", "sysbatch"));
  node.report(live("sweep").at(0)->id, ClientStatus::complete);
  call("PUT /v1/system/gc");
  EXPECT_THAT(ids("/v1/allocations"), SizeIs(1));
  call("PUT /v1/node/" + node.hello.node.id + "/purge");
  call("PUT /v1/system/gc");
  EXPECT_THAT(ids("/v1/allocations"), IsEmpty());
}

TEST_F(Garbage, OnlyDownNodesGo) {
  const ScriptedNode& alive = add_node();
  add_node().go_silent();
  executor.advance(1min);
  call("PUT /v1/system/gc");
  EXPECT_THAT(ids("/v1/nodes"), ElementsAre(alive.hello.node.id));
}

}  // namespace
}  // namespace berth::server
