#include "launch_harness.hpp"

namespace berth::server {
namespace {

using ::testing::MatchesRegex;
using ::testing::UnorderedElementsAre;

class Dispatch : public LaunchTest {
 protected:
  void submit_work(const std::string& parameters = "") {
    submit(job_with("work", "parameterized {;" + parameters + ";}"));
  }

  std::vector<std::string> dispatch(size_t count) {
    std::vector<std::string> launched(count);
    std::ranges::generate(launched, [this] { return launch("work/dispatch"); });
    return launched;
  }
};

TEST_F(Dispatch, MakesAChildWithItsOwnInputs) {
  const ScriptedNode& node = add_node();
  submit(job_with("work", R"(meta {; a = "old"; b = "kept"; }; parameterized { meta_optional = ["a"] })"));
  const std::string id = launch(
      "work/dispatch", R"({"Meta":{"a":"new"},"Payload":"AP8=","Priority":70,"IdPrefixTemplate":"x"})");
  EXPECT_THAT(id, MatchesRegex("work/dispatch-x-1800000000-[0-9a-f]{8}"));
  const Job& sent = *node.assigned.at(live(id).at(0)->id)->job;
  EXPECT_EQ(sent.meta, (StringMap{{"a", "new"}, {"b", "kept"}}));
  EXPECT_EQ(sent.payload.data, std::string("\0\xff", 2));
  EXPECT_EQ(sent.priority, 70);
  EXPECT_THAT(call("GET /v1/job/" + id).body, HasSubstr(R"("Payload":"AP8=")"));
  EXPECT_THAT(call("GET /v1/jobs?prefix=work/").body, HasSubstr(R"("ParameterizedJob":false)"));
  EXPECT_EQ(job(launch("work/dispatch/payload", "as it is"))->payload.data, "as it is");
}

TEST_F(Dispatch, RefusesWhatTheJobDoesNotTake) {
  submit_work(R"(payload = "required"; meta_required = ["who"])");
  const std::string good = R"({"Payload":"eA==","Meta":{"who":"ada"})";
  for (const auto& [body, words] : std::vector<std::pair<std::string, std::string>>{
           {R"({"Meta":{"who":"ada"}})", "requires a payload"},
           {R"({"Payload":"eA=="})", R"(not given: "who")"},
           {R"({"Payload":"eA==","Meta":{"woh":""}})", R"(did you mean "who"?)"},
           {R"({"Payload":"eA==","Meta":{"who":"a\u0000"}})", "NUL"},
           {good + R"(,"Priority":101})", "from 1 to 100"},
           {good + R"(,"IdPrefixTemplate":"a b"})", "white space"},
           {good + R"(,"JobID":"other"})", "the path names"},
       }) {
    const Response reply = call("PUT /v1/job/work/dispatch", body);
    EXPECT_EQ(reply.status, 400) << body;
    EXPECT_THAT(reply.body, HasSubstr(words));
  }
  EXPECT_THAT(children("work"), IsEmpty());

  submit_work();
  EXPECT_THAT(call("PUT /v1/job/work/dispatch/payload", std::string(16385, 'x')).body,
              HasSubstr("limit is 16384"));
  const std::string child = launch("work/dispatch/payload", std::string(16384, 'x'));
  EXPECT_THAT(call("PUT /v1/job/" + child + "/dispatch").body, HasSubstr("dispatch its parent"));
  EXPECT_THAT(refusal_of(job_with(child, "parameterized {}")), HasSubstr("cannot be replaced"));
  submit_work(R"(payload = "forbidden")");
  EXPECT_THAT(call("PUT /v1/job/work/dispatch/payload", "x").body, HasSubstr("forbids a payload"));
  call("DELETE /v1/job/work");
  EXPECT_THAT(call("PUT /v1/job/work/dispatch").body, HasSubstr("is stopped"));
  EXPECT_EQ(call("PUT /v1/job/nothing/dispatch").status, 404);
}

TEST_F(Dispatch, ASubmittedJobCannotPassForAChild) {
  const std::string request = request_for(job_with("stranger", ""));
  EXPECT_EQ(
      call("PUT /v1/jobs", replace_all(request, R"("Dispatched":false)", R"("Dispatched":true)")).status,
      400);
  ASSERT_THAT(request, HasSubstr(R"("ParentID":null)"));
  call("PUT /v1/jobs", replace_all(request, R"("ParentID":null)", R"("ParentID":"work")"));
  EXPECT_EQ(job("stranger")->parent_id, "");
}

TEST_F(Dispatch, ATokenHoldsForAsLongAsItsChildIsKept) {
  add_node();
  submit_work();
  submit(job_with("other", "parameterized {}"));
  const std::string first = launch("work/dispatch?idempotency_token=t");
  finish(first);
  stay_down(1min);
  EXPECT_EQ(launch("work/dispatch?idempotency_token=t"), first);
  EXPECT_NE(launch("other/dispatch?idempotency_token=t"), first);
  EXPECT_THAT(children("work"), ElementsAre(first));
  call("PUT /v1/system/gc");
  EXPECT_NE(launch("work/dispatch?idempotency_token=t"), first);
}

TEST_F(Dispatch, APeriodicOneLaunchesOnlyWhatWasDispatchedFromIt) {
  add_node();
  submit(job_with("work", R"(periodic {; crons = ["@hourly"]; max_running = 1; }; parameterized {})"));
  executor.advance(1h);
  EXPECT_THAT(children("work"), IsEmpty());
  EXPECT_THAT(call("PUT /v1/job/work/periodic/force").body, HasSubstr("is parameterized"));

  const std::string schedule = launch("work/dispatch/payload", "input");
  executor.advance(2h);
  EXPECT_THAT(live(schedule), IsEmpty());
  EXPECT_EQ(counts("work"), ChildrenSummary{.running = 1});
  EXPECT_EQ(counts(schedule), (ChildrenSummary{.pending = 1, .running = 1, .queued = 1}));
  EXPECT_EQ(live(placed_children(schedule).at(0)).at(0)->job->payload.data, "input");
}

TEST_F(Dispatch, ChildrenOverTheCapWaitInOrderThroughARestart) {
  add_node();
  submit_work("max_running = 2");
  const std::vector<std::string> child = dispatch(5);
  const std::string urgent = launch("work/dispatch", R"({"Priority":80})");
  EXPECT_THAT(placed_children("work"), UnorderedElementsAre(child[0], child[1]));
  EXPECT_EQ(counts("work"), (ChildrenSummary{.pending = 4, .running = 2, .queued = 4}));
  EXPECT_THAT(*job(child[2])->status_description, HasSubstr("waits for its turn"));
  call("PUT /v1/job/" + child[4] + "/evaluate");
  call("PUT /v1/system/gc");

  stay_down(1min);
  finish(child[1]);
  EXPECT_THAT(placed_children("work"), UnorderedElementsAre(child[0], urgent));
  call("DELETE /v1/job/" + child[2]);
  finish(child[0], ClientStatus::failed);
  EXPECT_THAT(placed_children("work"), UnorderedElementsAre(urgent, child[3]));
  EXPECT_EQ(job(child[3])->status_description, "");
  EXPECT_EQ(counts("work"), (ChildrenSummary{.pending = 1, .running = 2, .dead = 3, .queued = 1}));
}

TEST_F(Dispatch, ATurnLastsUntilTheTasksHaveEndedAndARevivedChildQueuesAgain) {
  ScriptedNode& node = add_node();
  submit_work("max_running = 1");
  const std::vector<std::string> child = dispatch(3);
  call("DELETE /v1/job/" + child[0]);
  EXPECT_THAT(placed_children("work"), IsEmpty());
  act(node);
  finish(child[1], ClientStatus::failed);
  call("PUT /v1/job/" + child[1] + "/evaluate", R"({"EvalOptions":{"ForceReschedule":true}})");
  EXPECT_THAT(placed_children("work"), ElementsAre(child[2]));
  finish(child[2]);
  EXPECT_THAT(placed_children("work"), ElementsAre(child[1]));
}

TEST_F(Dispatch, TheCapFollowsTheParentAndOutlastsIt) {
  add_node();
  submit_work("max_running = 1");
  const std::vector<std::string> child = dispatch(6);
  submit_work("max_running = 3");
  EXPECT_THAT(placed_children("work"), SizeIs(3));
  submit_work("max_running = 1");
  call("DELETE /v1/job/work?purge=true");
  finish(child[0]);
  finish(child[1]);
  EXPECT_THAT(placed_children("work"), ElementsAre(child[2]));
  finish(child[2]);
  EXPECT_THAT(placed_children("work"), ElementsAre(child[3]));
  submit_work();
  EXPECT_THAT(placed_children("work"), SizeIs(3));
}

TEST_F(Dispatch, FinishedWorkNeverRunsAgainWhateverIsCollected) {
  ScriptedNode& node = add_node();
  submit(replace_all(job_with("work", "parameterized {}"), "count = 1", "count = 2"));
  const std::string child = launch("work/dispatch");
  node.report(live(child).at(0)->id, ClientStatus::complete);
  executor.advance(48h);
  stay_down(1min);
  add_node();
  call("PUT /v1/job/" + child + "/evaluate");
  EXPECT_EQ(summary(child), (GroupSummary{.complete = 1, .starting = 1}));

  finish(child);
  call("PUT /v1/system/gc");
  EXPECT_EQ(call("PUT /v1/job/" + child + "/evaluate").status, 404);
  submit_work();
  EXPECT_THAT(ids("/v1/allocations"), IsEmpty());
  EXPECT_EQ(counts("work"), ChildrenSummary{.dead = 1});
}

class Backlog : public Dispatch {
 protected:
  // How many callbacks the server needs to deal with news of room that lets nothing in.
  int cost_of_a_round() {
    const std::string path = "/v1/node/" + nodes.front()->hello.node.id + "/eligibility";
    call("PUT " + path, R"({"Eligibility":"ineligible"})");
    router.handle({"PUT", path, {}, R"({"Eligibility":"eligible"})"},
                  std::make_shared<testing::RecordingResponder>());
    int callbacks = 0;
    while (executor.step()) {
      ++callbacks;
    }
    return callbacks;
  }

  size_t evaluations() const { return state().table<Evaluation>().size(); }
};

TEST_F(Backlog, UnplaceableJobsCostNoMoreAsTheyPileUpAndAreServedInOrderAfterARestart) {
  const ScriptedNode& node = add_node();
  submit_work();
  const std::vector<std::string> child = dispatch(20);
  const int with_few = cost_of_a_round();
  dispatch(800);
  EXPECT_EQ(cost_of_a_round(), with_few);

  // Each has the evaluation that made it, and at most one that is blocked.
  const size_t stored = evaluations();
  EXPECT_EQ(stored, 10 + (2 * 810));
  executor.advance(10min);
  stay_down(1min);
  for (size_t i = 0; i < 10; ++i) {
    finish(child[i]);
    EXPECT_THAT(live(child[i + 10]), SizeIs(1)) << i;
  }
  EXPECT_EQ(evaluations(), stored);
  EXPECT_TRUE(node.connected);
  EXPECT_EQ(counts("work"), (ChildrenSummary{.pending = 800, .running = 10, .dead = 10}));
}

TEST_F(Backlog, ChildrenWithAScalingBlockStandInOneLine) {
  add_node();
  submit(replace_all(job_with("work", "parameterized {}"), "count = 1", "count = 1\nscaling { max = 2 }"));
  dispatch(12);
  const int with_few = cost_of_a_round();
  dispatch(800);
  EXPECT_EQ(cost_of_a_round(), with_few);
}

TEST_F(Backlog, AJobThatCannotBePlacedWholeHoldsUpNeitherItsLikeNorOthers) {
  const auto sized = [](const std::string& id, int count, const std::string& memory) {
    return replace_all(job_file(id, count, "constraint { distinct_hosts = true }", "batch"), "memory = 100",
                       "memory = " + memory);
  };
  submit(sized("huge", 1, "5000"));
  for (const char* id : {"stopped", "a", "b", "c"}) {
    submit(sized(id, 2, "100"));
  }
  call("DELETE /v1/job/stopped");
  add_node();
  for (const char* id : {"a", "b", "c"}) {
    EXPECT_THAT(live(id), SizeIs(1)) << id;
  }
  add_node();
  EXPECT_THAT(ids("/v1/allocations"), SizeIs(6));
}

}  // namespace
}  // namespace berth::server
