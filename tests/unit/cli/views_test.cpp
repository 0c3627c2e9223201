#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/alloc_view.hpp"
#include "cli/deployment_view.hpp"
#include "cli/eval_view.hpp"
#include "cli/job_view.hpp"
#include "cli/node_view.hpp"
#include "cli/task_choice.hpp"

namespace berth::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr Timestamp now(1'000'000'000s);
constexpr View view{.now = now};

Allocation allocation_with_setup_task() {
  TaskGroup group{.name = "app"};
  group.tasks = {{.name = "main"}, {.name = "setup", .lifecycle = TaskLifecycle{.hook = "prestart"}}};
  AllocatedResources resources;
  resources.tasks["main"] = {.cpu = {.cpu_shares = 100}, .memory = {.memory_mb = 64}};
  resources.tasks["setup"] = {.cpu = {.cpu_shares = 500}, .memory = {.memory_mb = 16}};
  resources.shared = {.disk_mb = 300,
                      .ports = {{.label = "http", .value = 2000, .to = 80, .host_ip = "::1"}}};
  TaskStates states;
  states["main"] = {.state = TaskPhase::running,
                    .events = {{.type = "Received", .display_message = "first"},
                               {.type = "Started", .display_message = "second\x1b[2J"}}};
  states["setup"] = {.state = TaskPhase::dead};
  return {.id = "5f3a0000-1111",
          .task_group = "app",
          .job = share(Job{.task_groups = {group}}),
          .allocated_resources = share(resources),
          .task_states = share(states)};
}

TEST(Views, PlacementFailuresNameTheCause) {
  const std::vector<std::pair<PlacementMetrics, std::string>> cases = {
      {{.nodes_evaluated = 2, .constraint_filtered = {{"${meta.gpu} = yes", 2}}},
       R"(  * Constraint "${meta.gpu} = yes" rules out 2 nodes)"},
      {{.nodes_evaluated = 1, .dimension_exhausted = {{"memory", 1}}},
       "  * Not enough memory is free on 1 node"},
      {{.nodes_evaluated = 1, .dimension_exhausted = {{"network: reserved port collision http=80", 1}}},
       "  * No fitting port on 1 node (network: reserved port collision http=80)"},
      {{.nodes_in_pool = 3, .nodes_available = {{"dc9", 0}}},
       "  * No node is ready and eligible in the job's datacenters\n  * Datacenter \"dc9\" has no usable "
       "node"},
      {{.node_pool = "gpu"}, R"(  * No node is ready and eligible in node pool "gpu")"},
  };
  for (const auto& [metrics, text] : cases) {
    EXPECT_EQ(explain_placement(metrics), text);
  }
}

TEST(Views, JobShowsAFailureOnlyWhileSomethingWaits) {
  JobActivity activity;
  activity.summary.summary["app"] = {.running = 1};
  activity.evals = {
      {.status = EvalStatus::complete, .failed_tg_allocs = {{"app", {.coalesced_failures = 1}}}}};
  activity.allocs = {{.id = "5f3a0000-1111",
                      .node_id = "8c1d0000-2222",
                      .task_group = "app",
                      .client_status = ClientStatus::running,
                      .create_time = now - 70s,
                      .modify_time = now - 2s}};
  const Job job{.id = "web", .stop = true, .status = "dead"};
  const std::string settled = to_text(job_report(job, activity, false, view));
  EXPECT_THAT(settled, HasSubstr("\nStatus        = dead (stopped)\n"));
  EXPECT_THAT(settled, testing::EndsWith(R"(

Summary
Task Group  Queued  Starting  Running  Failed  Complete  Lost  Unknown
app         0       0         1        0       0         0     0

Allocations
ID        Node ID   Task Group  Version  Desired  Status   Created    Modified
5f3a0000  8c1d0000  app         0        run      running  1m10s ago  2s ago)"));

  activity.evals.push_back({.status = EvalStatus::blocked});
  EXPECT_THAT(to_text(job_report(job, activity, false, view)),
              HasSubstr("Placement Failure\nTask Group \"app\" (failed to place 2 allocations):\n"));
}

TEST(Views, AllocationListsTasksInRunningOrder) {
  const std::string text = to_text(allocation_report(allocation_with_setup_task(), view));
  EXPECT_THAT(text, HasSubstr("*http  yes      [::1]:2000 -> 80"));
  EXPECT_THAT(text, HasSubstr("100 MHz  64 MiB  300 MiB"));
  EXPECT_LT(text.find(R"(Task "setup" (prestart) is "dead")"), text.find(R"(Task "main" is "running")"));
  EXPECT_LT(text.find("second"), text.find("first"));
  EXPECT_THAT(text, Not(HasSubstr("\x1b")));
  EXPECT_THAT(to_text(allocation_report({}, {.verbose = true})), HasSubstr("Client Status       = pending"));
}

TEST(Views, NodeCountsWhatIsNeededAtOneTime) {
  Node node;
  node.node_resources = {
      .cpu = {.cpu_shares = 4000}, .memory = {.memory_mb = 1000}, .disk = {.disk_mb = 900}};
  node.reserved_resources.cpu.cpu_shares = 1000;
  std::vector<Allocation> allocs(2, allocation_with_setup_task());
  allocs[1].client_status = ClientStatus::complete;
  EXPECT_THAT(to_text(node_report(node, allocs, view)),
              HasSubstr("500/3000 MHz  64 MiB/1000 MiB  300 MiB/900 MiB  1"));
}

TEST(Views, DeploymentHasTheColumnsThatApply) {
  Deployment before{.task_groups = {{"a", {.desired_total = 2}}, {"b", {.desired_total = 1}}}};
  EXPECT_THAT(deployed_groups(before).body,
              testing::StartsWith("Task Group  Desired  Placed  Healthy  Unhealthy\n"));
  Deployment after = before;
  after.task_groups["a"].healthy_allocs = 1;
  EXPECT_THAT(deployment_changes(before, after),
              ElementsAre(R"(Group "a": 0 of 2 placed, 1 healthy, 0 unhealthy)"));
  after.task_groups["a"].desired_canaries = 1;
  EXPECT_EQ(deployed_groups(after).body,
            "Task Group  Promoted  Desired  Canaries  Placed  Healthy  Unhealthy\n"
            "a           false     2        1         0       1        0\n"
            "b           N/A       1        0         0       0        0");
}

TEST(Views, TroublesNameTheCheckThatARunningTaskFails) {
  TaskStates states;
  states["main"] = {
      .events = {{.type = "Started"}, {.type = "Alloc Unhealthy", .display_message = "status 404"}}};
  EXPECT_THAT(task_troubles({.id = "5f3a", .task_states = share(states)}, view),
              ElementsAre(R"(Allocation "5f3a", task "main": Alloc Unhealthy: status 404)"));
}

TEST(Views, TroublesGiveTheCauseAndNotItsConsequence) {
  TaskStates states;
  states["fine"] = {.events = {{.type = "Started"}}};
  states["main"] = {.failed = true,
                    .events = {{.type = "Terminated", .display_message = "Exit Code: 3"},
                               {.type = "Not Restarting", .fails_task = true}}};
  EXPECT_THAT(task_troubles({.id = "5f3a", .task_states = share(states)}, view),
              ElementsAre(R"(Allocation "5f3a", task "main": Terminated: Exit Code: 3)"));
}

TEST(Choices, PreferTheNewestRunningAllocation) {
  const std::vector<AllocationStub> allocs = {
      {.id = "old", .task_group = "a", .client_status = ClientStatus::running, .create_index = 1},
      {.id = "new", .task_group = "a", .client_status = ClientStatus::running, .create_index = 2},
      {.id = "dead", .task_group = "b", .task_states = share(TaskStates{{"t", {}}}), .create_index = 3},
  };
  EXPECT_EQ(best_allocation(allocs, "", "")->id, "new");
  EXPECT_EQ(best_allocation(allocs, "b", "")->id, "dead");
  EXPECT_EQ(best_allocation(allocs, "", "t")->id, "dead");
  EXPECT_EQ(best_allocation(allocs, "c", ""), nullptr);

  const Allocation alloc = allocation_with_setup_task();
  EXPECT_EQ(*choose_task(alloc, "setup"), "setup");
  EXPECT_THAT(choose_task(alloc, "").error().message, HasSubstr("main, setup"));
  EXPECT_THAT(choose_task(alloc, "mian").error().message, HasSubstr(R"(did you mean "main"?)"));
}

}  // namespace
}  // namespace berth::cli
