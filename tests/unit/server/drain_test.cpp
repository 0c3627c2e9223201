#include <algorithm>

#include "harness.hpp"
#include "model/drain_request.hpp"

namespace berth::server {
namespace {

class Drains : public ServerTest {
 protected:
  static std::string path_of(const ScriptedNode& node) { return "/v1/node/" + node.hello.node.id; }
  const Node& record(const ScriptedNode& node) const { return *state().find<Node>(node.hello.node.id); }

  void request(const ScriptedNode& node, const DrainRequest& drain) {
    const Response reply = call("PUT " + path_of(node) + "/drain", to_json(drain));
    EXPECT_EQ(reply.status, 200) << reply.body;
  }

  void drain(const ScriptedNode& node, Duration deadline = 1h, bool ignore_system_jobs = false) {
    request(node, {.drain_spec = DrainSpec{deadline, ignore_system_jobs}});
  }

  int64_t live_on(const ScriptedNode& node, const std::string& job_id) const {
    return std::ranges::count(live(job_id), node.hello.node.id, &Allocation::node_id);
  }
};

TEST_F(Drains, ServicesMoveAtTheirPaceAndSystemJobsLast) {
  ScriptedNode& old = add_node();
  submit(job_file("web", 3, "migrate { max_parallel = 2 }"));
  submit(job_file("logs", 1, "", "system"));
  act(old);
  ScriptedNode& fresh = add_node();

  drain(old);
  act(old);
  act(fresh, std::nullopt);
  EXPECT_EQ(live_on(old, "web"), 1);
  EXPECT_THAT(record(old).status_description, HasSubstr(R"(group "app" of job "web")"));
  act(fresh);
  EXPECT_EQ(live_on(fresh, "web"), 3);
  EXPECT_EQ(live_on(old, "logs"), 1);
  act(old);
  EXPECT_EQ(live_on(old, "logs"), 0);
  EXPECT_TRUE(record(old).drain);

  act(old);
  EXPECT_FALSE(record(old).drain || record(old).drain_strategy || accepts_work(record(old)));
  EXPECT_EQ(record(old).last_drain->status, DrainStatus::complete);
  EXPECT_EQ(record(old).events.back().message, "Node drain complete");
}

TEST_F(Drains, MaxParallelCountsAcrossNodesAndSurvivesARestart) {
  ScriptedNode& one = add_node();
  ScriptedNode& two = add_node();
  submit(job_file("web", 4));
  act(one);
  act(two);
  ScriptedNode& fresh = add_node();
  call("PUT " + path_of(two) + "/eligibility", R"({"Eligibility":"ineligible"})");
  drain(one);
  drain(two);
  EXPECT_EQ(live_on(fresh, "web"), 1);

  restart();
  for (const auto& node : nodes) {
    node->connect(*server);
  }
  EXPECT_EQ(live_on(fresh, "web"), 1);
  // A replacement that misses its healthy_deadline holds nothing up either.
  for (const bool healthy : {true, false, true}) {
    const int64_t before = live_on(fresh, "web");
    act(fresh, healthy);
    EXPECT_EQ(live_on(fresh, "web"), before + 1);
  }
}

TEST_F(Drains, AnUpdateInPlaceKeepsTheVerdictThatPacesADrain) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 2, "update { max_parallel = 0 }"));
  act(node);
  submit(job_file("web", 3, "update { max_parallel = 0 }"));
  EXPECT_EQ(health_of(*live("web").front()), true);
}

TEST_F(Drains, BatchWorkRunsUntilTheDeadlineAndIsNotReplaced) {
  ScriptedNode& old = add_node();
  submit(job_file("sum", 1, "", "batch"));
  act(old);
  add_node();
  drain(old, 1min);
  executor.advance(59s);
  EXPECT_EQ(live_on(old, "sum"), 1);
  executor.advance(1s);
  act(old);
  EXPECT_EQ(record(old).events.back().details, (StringMap{{"deadline_reached", "true"}}));
  call("PUT /v1/job/sum/evaluate");
  EXPECT_THAT(live("sum"), IsEmpty());

  submit(job_file("sum", 1, "", "batch", "2"));
  EXPECT_THAT(live("sum"), SizeIs(1));
}

TEST_F(Drains, ForceMovesEverythingButIgnoredSystemJobs) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 3));
  submit(job_file("logs", 1, "", "system"));
  act(node);
  drain(node, forced_drain_deadline, true);
  EXPECT_THAT(live("web"), IsEmpty());
  act(node);
  EXPECT_FALSE(record(node).drain);
  EXPECT_THAT(live("logs"), SizeIs(1));
}

TEST_F(Drains, OnlyCancellingMakesADrainingNodeEligible) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 2));
  act(node);
  request(node, {.drain_spec = DrainSpec(), .meta = {{"message", "kernel"}}});
  node.connect(*server);
  EXPECT_TRUE(record(node).drain_strategy);
  EXPECT_EQ(call("PUT " + path_of(node) + "/eligibility", R"({"Eligibility":"eligible"})").status, 400);

  request(node, {});
  EXPECT_FALSE(record(node).drain || accepts_work(record(node)));
  EXPECT_EQ(record(node).last_drain->status, DrainStatus::canceled);
  EXPECT_EQ(record(node).last_drain->meta.at("message"), "kernel");
  request(node, {.mark_eligible = true});
  EXPECT_THAT(live("web"), SizeIs(2));
}

TEST_F(Drains, ANodeThatGoesDownHasNothingLeftToDrain) {
  ScriptedNode& node = add_node();
  submit(job_file("web", 2));
  act(node);
  drain(node, 0s);
  node.go_silent();
  executor.advance(1min);
  EXPECT_EQ(record(node).last_drain->status, DrainStatus::complete);
}

TEST_F(Drains, BadRequestsAreRefused) {
  const ScriptedNode& node = add_node();
  const std::string line = "PUT " + path_of(node) + "/drain";
  EXPECT_EQ(call("PUT /v1/node/nobody/drain", "{}").status, 404);
  EXPECT_EQ(call(line, R"({"DrainSpec":{"Deadline":"soon"}})").status, 400);
  EXPECT_EQ(call(line, to_json(DrainRequest{DrainSpec(), false, {{"a", std::string(20'000, 'x')}}})).status,
            400);
  EXPECT_THAT(call("PUT /v1/node/c1/fence").body, HasSubstr("still connected"));
  EXPECT_TRUE(accepts_work(record(node)));
}

}  // namespace
}  // namespace berth::server
