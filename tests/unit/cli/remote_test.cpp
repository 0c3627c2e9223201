#include <deque>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cli/lookup.hpp"
#include "cli/monitor.hpp"
#include "cli/session.hpp"
#include "fake_console.hpp"
#include "model/explanation.hpp"
#include "model/job_summary.hpp"

namespace berth::cli {
namespace {

using testing::HasSubstr;
using testing::Not;

// An agent that expects certain requests in a certain order.
class Remote : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(script_.size(), 0U); }

  void expect(std::string target, Result<Response> answer) {
    script_.emplace_back(std::move(target), std::move(answer));
  }

  template <class T>
  void answer(std::string target, const T& value, int index = 1) {
    expect(std::move(target),
           Response{.headers = {{"x-nomad-index", std::to_string(index)}}, .body = to_json(value)});
  }

  void evaluation_ends(Evaluation eval) {
    const std::string path = "/v1/evaluation/" + eval.id;
    if (eval.status == EvalStatus::pending) eval.status = EvalStatus::complete;
    answer(path, eval);
    answer(path + "/allocations", std::vector<AllocationStub>());
  }

  Session& session() {
    const auto dial = [this](const std::string& address, Duration) -> Transport {
      address_ = address;
      return [this](const Request& request, const Sink&) { return serve(request); };
    };
    return session_ ? *session_ : session_.emplace(arguments_, console_, dial);
  }

  int monitor() {
    const Result<int> code = monitor_evaluation(session(), session().api(), "e", Follow::through_deployment);
    return code ? *code : -1;
  }

  FakeConsole console_;
  std::string address_;
  Headers headers_;

 private:
  Result<Response> serve(const Request& request) {
    if (script_.empty()) {
      ADD_FAILURE() << "unexpected request for " << request.target;
      return failure("unexpected");
    }
    auto [target, response] = std::move(script_.front());
    script_.pop_front();
    EXPECT_EQ(request.target, target);
    headers_ = request.headers;
    return response;
  }

  std::deque<std::pair<std::string, Result<Response>>> script_;
  Arguments arguments_;
  std::optional<Session> session_;
};

TEST_F(Remote, OwnVariablesComeFirst) {
  console_.environment = {{"NOMAD_ADDR", "http://b"},
                          {"BERTH_ADDR", "http://a"},
                          {"NOMAD_TOKEN", "secret\n"},
                          {"NOMAD_NAMESPACE", "dev"}};
  answer("/v1/job/a%2Fb%3F?namespace=dev", Job{});
  EXPECT_TRUE(find_job(session().api(), "a/b?"));
  EXPECT_EQ(address_, "http://a");
  EXPECT_EQ(headers_.at("x-nomad-token"), "secret");
}

TEST_F(Remote, ListsTheCandidatesOfAnAmbiguousPrefix) {
  expect("/v1/job/we", Response{.status = 404});
  answer("/v1/jobs?prefix=we", std::vector<JobStub>{{.id = "web"}, {.id = "well"}});
  EXPECT_THAT(find_job(session().api(), "we").error().message,
              testing::AllOf(HasSubstr("\nweb "), HasSubstr("\nwell ")));
}

TEST_F(Remote, AnExactMatchWinsAcrossNamespaces) {
  answer("/v1/jobs?prefix=web&namespace=%2A",
         std::vector<JobStub>{{.id = "web2"}, {.id = "web", .namespace_ = "dev"}});
  answer("/v1/job/web?namespace=dev", Job{.id = "web"});
  EXPECT_EQ(find_job(session().api().in_namespace("*"), "web")->value.id, "web");
}

TEST_F(Remote, AnOddPrefixIsNarrowedLocally) {
  answer("/v1/nodes?prefix=ab", std::vector<NodeStub>{{.id = "abc1"}, {.id = "abd2"}});
  answer("/v1/node/abd2", Node{.id = "abd2"});
  EXPECT_EQ(find_node(session().api(), "ABD")->value.id, "abd2");
  EXPECT_EQ(whole_byte_prefix("12345678-9"), "12345678");
  EXPECT_EQ(whole_byte_prefix("1"), "");
  EXPECT_EQ(whole_byte_prefix("12-4"), std::nullopt);
  EXPECT_EQ(find_node(session().api(), "web").error().kind, ErrorKind::not_found);
}

TEST_F(Remote, AStrangersAnswerIsAnError) {
  expect("/v1/job/a", Response{.body = "<html>"});
  EXPECT_THAT(find_job(session().api(), "a").error().message, HasSubstr("cannot be read"));
  expect("/v1/job/a", Response{.status = 502, .body = "<html>"});
  EXPECT_THAT(find_job(session().api(), "a").error().message, HasSubstr("HTTP status 502"));
}

TEST_F(Remote, MonitorBlocksOnTheIndexAndOutlastsAnOutage) {
  answer("/v1/evaluation/e", Evaluation{.id = "e"}, 7);
  expect("/v1/evaluation/e?index=7&wait=20s", Error{ErrorKind::unavailable, "connection refused"});
  answer("/v1/evaluation/e?index=7&wait=20s",
         Evaluation{.id = "e", .deployment_id = "d", .status = EvalStatus::complete});
  answer("/v1/evaluation/e/allocations",
         std::vector<AllocationStub>{{.id = "a", .node_id = "n", .task_group = "g"}});
  answer("/v1/deployment/d", Deployment{.task_groups = {{"g", {.desired_total = 1}}}}, 9);
  answer("/v1/deployment/d?index=9&wait=2s", Deployment{.status = DeploymentStatus::successful});
  EXPECT_EQ(monitor(), exit_success);
  EXPECT_THAT(console_.out, HasSubstr(R"(Allocation "a" created: node "n", group "g")"));
  EXPECT_THAT(console_.out, HasSubstr("0 of 1 placed"));
  EXPECT_THAT(console_.out, Not(HasSubstr("\x1b")));
  EXPECT_THAT(console_.err, HasSubstr("trying again"));
}

TEST_F(Remote, MonitorTellsPlacementFailureApart) {
  evaluation_ends({.id = "e", .job_id = "j", .blocked_eval = "b", .failed_tg_allocs = {{"g", {}}}});
  answer("/v1/why/j?kind=job",
         Explanation{.subject = {.id = "j", .name = "j"},
                     .verdict = Outlook::stuck,
                     .chain = {{.subject = {.id = "j"}, .text = "Unplaced.", .detail = {"told already"}},
                               {.text = "Two\nlines\x1b[2J", .detail = {"news"}}}});
  EXPECT_EQ(monitor(), exit_not_placed);
  EXPECT_THAT(console_.out, HasSubstr("Job \"j\" is stuck:\n      Unplaced.\n      -> Two lines"));
  EXPECT_THAT(console_.out, HasSubstr("| news"));
  EXPECT_THAT(console_.out, Not(HasSubstr("\x1b")));
  evaluation_ends({.id = "e", .status = EvalStatus::failed});
  EXPECT_EQ(monitor(), exit_failure);
}

TEST_F(Remote, MonitorMovesOnFromACanceledEvaluation) {
  evaluation_ends({.id = "e", .job_id = "j", .status = EvalStatus::canceled, .create_index = 5});
  answer("/v1/job/j/evaluations",
         std::vector<Evaluation>{{.id = "earlier", .status = EvalStatus::complete, .modify_index = 4},
                                 {.id = "later", .modify_index = 6}});
  evaluation_ends({.id = "later", .job_id = "j", .failed_tg_allocs = {{"g", {}}}});
  expect("/v1/why/j?kind=job", Response{.status = 404});  // As from an agent that is too old.
  EXPECT_EQ(monitor(), exit_not_placed);
}

TEST_F(Remote, ASuccessfulRollbackIsStillAFailure) {
  evaluation_ends({.id = "e", .deployment_id = "d"});
  const Deployment failed{.id = "d",
                          .job_id = "j",
                          .job_version = 1,
                          .task_groups = {{"g", {.auto_revert = true}}},
                          .status = DeploymentStatus::failed};
  answer("/v1/deployment/d", failed);
  answer("/v1/deployment/allocations/d", std::vector<AllocationStub>());
  answer("/v1/why/j?kind=job", Explanation());
  answer("/v1/job/j", Job{.version = 2});
  answer("/v1/job/j/deployments", std::vector{failed}, 3);
  answer("/v1/job/j/deployments?index=3&wait=10s",
         std::vector{failed, Deployment{.id = "r", .job_version = 2}});
  answer("/v1/deployment/r", Deployment{.status = DeploymentStatus::successful});
  EXPECT_EQ(monitor(), exit_failure);
  EXPECT_THAT(console_.out, HasSubstr(R"(Deployment "r" finished with status "successful")"));
}

TEST_F(Remote, MonitorDoesNotClaimSuccessOnceItsReaderHasGone) {
  console_.out_closed = true;
  evaluation_ends({.id = "e", .deployment_id = "d"});
  EXPECT_EQ(monitor(), exit_output_closed);
  EXPECT_EQ(console_.err, "");
}

}  // namespace
}  // namespace berth::cli
