#include "launch_harness.hpp"
#include "model/job_plan.hpp"

namespace berth::server {
namespace {

using ::testing::Pair;

class Plans : public LaunchTest {
 protected:
  JobPlanReply plan(const std::string& job_hcl) {
    const std::string body = R"({"Diff":true,)" + request_for(job_hcl).substr(1);
    const uint64_t index = server->context().store.index();
    const Response reply = call("PUT /v1/job/web/plan", body);
    EXPECT_EQ(reply.status, 200) << reply.body;
    EXPECT_EQ(server->context().store.index(), index) << "the plan changed something";
    return *from_json<JobPlanReply>(reply.body);
  }

  Map<int64_t> fates(const std::string& job_hcl) { return plan(job_hcl).diff->task_groups.at(0).updates; }

  void establish(int count) {
    submit(job_file("web", count));
    act(node);
  }

  ScriptedNode& node = add_node();
};

TEST_F(Plans, ANewJobIsPlannedWithWhatDoesNotFitAndIsNotStored) {
  const JobPlanReply reply = plan(job_file("web", 12));
  EXPECT_EQ(reply.job_modify_index, 0U);
  EXPECT_EQ(reply.annotations.desired_tg_updates.at("app").place, 12);
  EXPECT_EQ(reply.failed_tg_allocs.at("app").coalesced_failures, 1);
  EXPECT_THAT(reply.diff->task_groups.at(0).tasks.at(0).annotations, ElementsAre("forces create"));
  EXPECT_EQ(job("web"), nullptr);
  EXPECT_THAT(node.assigned, IsEmpty());
}

TEST_F(Plans, EachAllocationHasOneFate) {
  establish(3);
  EXPECT_EQ(plan(job_file("web", 3)).job_modify_index, job("web")->job_modify_index);
  EXPECT_THAT(fates(job_file("web", 3)), ElementsAre(Pair("ignore", 3)));
  EXPECT_THAT(fates(job_file("web", 1)), ElementsAre(Pair("destroy", 2), Pair("in-place update", 1)));
  EXPECT_THAT(fates(job_file("web", 3, "", "service", "2")),
              ElementsAre(Pair("create/destroy update", 1), Pair("ignore", 2)));
  EXPECT_THAT(fates(job_file("web", 3, "update { canary = 2 }", "service", "2")),
              ElementsAre(Pair("canary", 2), Pair("ignore", 3)));
  EXPECT_THAT(fates(replace_all(job_file("web", 3), R"(group "app")", R"(group "other")")),
              ElementsAre(Pair("destroy", 3)));
}

TEST_F(Plans, AChangeThatNeedNotRestartATaskIsMadeInPlace) {
  establish(1);
  const auto with_in_task = [](const std::string& text) {
    return replace_all(job_file("web"), "resources {", text + "\nresources {");
  };
  for (const char* in_group :
       {"service {\nname = \"web\"\nprovider = \"nomad\"\ntags = [\"a\"]\n}", "scaling { max = 9 }",
        "restart { attempts = 5 }", "reschedule { delay = \"1m\" }", "migrate { surge = true }",
        "update { auto_revert = true }", "shutdown_delay = \"1s\"",
        "spread { attribute = \"${node.class}\" }",
        "constraint {\nattribute = \"${node.datacenter}\"\nvalue = \"dc1\"\n}"}) {
    EXPECT_THAT(fates(job_file("web", 1, in_group)), ElementsAre(Pair("in-place update", 1))) << in_group;
  }
  for (const char* in_task : {"service {\nname = \"web\"\nprovider = \"nomad\"\n}", "kill_timeout = \"9s\"",
                              "logs { max_files = 2 }", "action \"a\" { command = \"/bin/true\" }"}) {
    const TaskGroupDiff group = plan(with_in_task(in_task)).diff->task_groups.at(0);
    EXPECT_THAT(group.updates, ElementsAre(Pair("in-place update", 1))) << in_task;
    EXPECT_THAT(group.tasks.at(0).annotations, ElementsAre("forces in-place update")) << in_task;
  }
  EXPECT_THAT(plan(with_in_task("env { A = \"b\" }")).diff->task_groups.at(0).tasks.at(0).annotations,
              ElementsAre("forces create/destroy update"));
}

TEST_F(Plans, APeriodicJobIsPlannedAsOneLaunchWithItsTime) {
  const JobPlanReply reply = plan(job_with("web", R"(periodic { crons = ["30 9 * * *"] })"));
  EXPECT_EQ(reply.next_periodic_launch, Timestamp(1'800'000'000s + 90min));
  EXPECT_EQ(reply.annotations.desired_tg_updates.at("app").place, 1);
  EXPECT_EQ(
      plan(job_with("web", R"(periodic {; crons = ["@daily"]; enabled = false; })")).next_periodic_launch,
      std::nullopt);
}

TEST_F(Plans, AJobThatWouldWaitIsPlannedAsItWouldStart) {
  const std::string dependent = job_with("web", R"(depends_on "db" {})", "service");
  EXPECT_THAT(plan(dependent).warnings, HasSubstr(R"(would first wait for job "db")"));
  submit(dependent);
  EXPECT_THAT(fates(dependent), ElementsAre(Pair("create", 1)));
  EXPECT_THAT(fates(job_file("web")), ElementsAre(Pair("create", 1)));
  EXPECT_EQ(plan(job_file("web")).warnings, "");
  EXPECT_TRUE(state().is_held_back(store::job_key("default", "web")));

  submit(job_file("web"));
  EXPECT_THAT(plan(dependent).warnings, HasSubstr("does not wait for"));
}

TEST_F(Plans, PreemptionGoesByTheStoredConfiguration) {
  submit(job_file("low", 10));
  act(node);
  const std::string urgent = job_with("web", "priority = 80", "service");
  EXPECT_THAT(plan(urgent).failed_tg_allocs, SizeIs(1));
  call("PUT /v1/operator/scheduler/configuration",
       R"({"PreemptionConfig":{"ServiceSchedulerEnabled":true}})");
  const JobPlanReply reply = plan(urgent);
  EXPECT_THAT(reply.failed_tg_allocs, IsEmpty());
  ASSERT_THAT(reply.annotations.preempted_allocs, SizeIs(1));
  EXPECT_EQ(reply.annotations.preempted_allocs[0].job_type, "service");
}

TEST_F(Plans, WhatSubmissionWouldRefuseIsRefused) {
  establish(1);
  EXPECT_THAT(call("PUT /v1/job/web/plan", request_for(job_file("web", 1, "", "batch"))).body,
              HasSubstr("cannot become a batch job"));
  EXPECT_THAT(call("PUT /v1/job/other/plan", request_for(job_file("web"))).body, HasSubstr("the path names"));
  EXPECT_EQ(call("PUT /v1/job/web/plan", request_for(job_file("web", -1))).status, 400);
}

}  // namespace
}  // namespace berth::server
