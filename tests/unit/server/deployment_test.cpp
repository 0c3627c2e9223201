#include "harness.hpp"

namespace berth::server {
namespace {

class Deployments : public ServerTest {
 protected:
  void release(const std::string& version, const std::string& update, int count = 2) {
    submit(job_file("web", count, "update {\n" + update + "\n}", "service", version));
  }

  void establish(const std::string& update) {
    release("1", update);
    act(node);
    ASSERT_EQ(deployment("web")->status, DeploymentStatus::successful);
  }

  std::vector<uint64_t> live_versions() const {
    std::vector<uint64_t> versions;
    for (const Ref<Allocation>& alloc : live("web")) {
      versions.push_back(*alloc->job->version);
    }
    return versions;
  }

  ScriptedNode& node = add_node();
};

TEST_F(Deployments, EachStepWaitsForHealthAndSurvivesACrash) {
  establish("max_parallel = 1");
  release("2", "max_parallel = 1");
  act(node, std::nullopt);
  EXPECT_THAT(live_versions(), ElementsAre(0, 1));
  restart();
  node.connect(*server);
  act(node);
  EXPECT_THAT(live_versions(), ElementsAre(1, 1));
  EXPECT_FALSE(*job("web")->stable);
  act(node);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
  EXPECT_TRUE(*job("web")->stable);
}

TEST_F(Deployments, AMissedDeadlineRevertsToTheStableVersion) {
  establish("auto_revert = true");
  release("2", "auto_revert = true");
  const std::string failing = deployment("web")->id;
  act(node, false);
  executor.advance(10min - 1s);
  EXPECT_EQ(state().find<Deployment>(failing)->status, DeploymentStatus::running);
  executor.advance(1s);
  EXPECT_THAT(state().find<Deployment>(failing)->status_description,
              HasSubstr("rolling back to job version 0"));
  EXPECT_EQ(job("web")->version, 2U);
  act(node);
  act(node);
  EXPECT_THAT(live_versions(), ElementsAre(2, 2));
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
}

TEST_F(Deployments, AFailureThatCannotBeRescheduledRevertsAtOnce) {
  const std::string policy =
      "update { auto_revert = true }\nreschedule {\nattempts = 0\nunlimited = false\n}";
  submit(job_file("web", 1, policy));
  act(node);
  submit(job_file("web", 1, policy, "service", "2"));
  node.report(live("web").at(0)->id, ClientStatus::failed);
  EXPECT_THAT(live_versions(), ElementsAre(2));
}

TEST_F(Deployments, AnUpdateThatCannotBePlacedStillEnds) {
  establish("canary = 1");
  submit(job_file("filler", 8));
  release("2", "canary = 1");
  executor.advance(10min);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::failed);
  EXPECT_THAT(live_versions(), ElementsAre(0, 0));
}

TEST_F(Deployments, SubmittingAFailedVersionAgainLeadsToItsFailure) {
  release("1", "");
  call("PUT /v1/deployment/fail/" + deployment("web")->id);
  const Response again = call("PUT /v1/jobs", request_for(job_file("web", 2, "update {\n}")));
  const Ref<Evaluation> eval = state().find<Evaluation>(from_json<JobWriteReply>(again.body)->eval_id);
  EXPECT_EQ(state().find<Deployment>(eval->deployment_id)->status, DeploymentStatus::failed);
}

TEST_F(Deployments, ANewJobMayWaitForRoomIndefinitely) {
  submit(job_file("filler", 10));
  release("1", "");
  executor.advance(2h);
  add_node();
  EXPECT_THAT(live_versions(), ElementsAre(0, 0));
}

TEST_F(Deployments, CanariesArePromotedOnlyWhenHealthy) {
  establish("canary = 2");
  release("2", "canary = 2");
  const std::string promote = "PUT /v1/deployment/promote/" + deployment("web")->id;
  EXPECT_THAT(call(promote, R"({"All":true})").body, HasSubstr("0 of its 2 canaries healthy"));
  act(node);
  executor.advance(1h);
  EXPECT_THAT(live_versions(), ElementsAre(0, 0, 1, 1));
  EXPECT_EQ(call(promote, R"({"All":true})").status, 200);
  EXPECT_THAT(live_versions(), ElementsAre(1, 1));
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
}

TEST_F(Deployments, AutoPromotionNeedsNoOperator) {
  establish("canary = 1\nauto_promote = true");
  release("2", "canary = 1\nauto_promote = true");
  act(node);
  act(node);
  EXPECT_THAT(live_versions(), ElementsAre(1, 1));
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
}

TEST_F(Deployments, AnAllocationThatDiesAfterBeingHealthyMustBeMadeGood) {
  release("1", "");
  const std::vector<Ref<Allocation>> allocs = live("web");
  node.report(allocs[0]->id, ClientStatus::running, true);
  node.report(allocs[0]->id, ClientStatus::failed, true);
  node.report(allocs[1]->id, ClientStatus::running, true);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::running);
  executor.advance(30s);
  act(node);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
  EXPECT_THAT(live("web"), SizeIs(2));
}

TEST_F(Deployments, APauseStopsBothTheRolloutAndItsClock) {
  establish("");
  release("2", "");
  const std::string pause = "PUT /v1/deployment/pause/" + deployment("web")->id;
  call(pause, R"({"Pause":true})");
  act(node);
  executor.advance(1h);
  EXPECT_THAT(live_versions(), ElementsAre(0, 1));
  call(pause, R"({"Pause":false})");
  act(node);
  EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful);
}

TEST_F(Deployments, ASystemJobRollsOverEveryNode) {
  ScriptedNode& second = add_node();
  for (const char* version : {"1", "2"}) {
    submit(job_file("web", 1, "update { max_parallel = 1 }", "system", version));
    for (int round = 0; round < 2; ++round) {
      act(node);
      act(second);
    }
    EXPECT_EQ(deployment("web")->status, DeploymentStatus::successful) << version;
  }
  EXPECT_THAT(live_versions(), ElementsAre(1, 1));
}

}  // namespace
}  // namespace berth::server
