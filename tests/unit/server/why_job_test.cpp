#include "model/dispatch.hpp"
#include "why_harness.hpp"

namespace berth::server {
namespace {

class WhyJob : public WhyTest {
 protected:
  void update(const std::string& settings) {
    submit(group_with("web", "update {;" + settings + ";}"));
    act(node);
    submit(group_with("web", "update {;" + settings + ";}", 1, "service", "2"));
  }

  ScriptedNode& node = node_with();
};

TEST_F(WhyJob, ADependencyLeadsToTheOtherJobsCause) {
  submit(top_with("web", R"(depends_on "db" {})"));
  expect_why("web", "stuck: dependency", {"there is no such job"});
  submit(job_file("db"));
  expect_why("web", "waiting: dependency > allocations > starting");
  crash(*live("db").at(0));
  expect_why("web", "stuck: dependency > allocations > crash_loop");
  call("DELETE /v1/job/db");
  expect_why("web", "stuck: dependency", {"berth job start db"});
}

TEST_F(WhyJob, ALongLineOfDependenciesIsCutShort) {
  for (int number = 0; number < 30; ++number) {
    submit(top_with(fmt::format("j{}", number), fmt::format(R"(depends_on "j{}" {{}})", number + 1)));
  }
  EXPECT_THAT(why("j0").chain, SizeIs(8));
  EXPECT_EQ(why("j0").verdict, Outlook::stuck);
}

TEST_F(WhyJob, AChildWaitsForItsTurn) {
  submit(top_with("work", "parameterized { max_running = 1 }", "batch"));
  const auto dispatch = [&] {
    return from_json<DispatchReply>(call("PUT /v1/job/work/dispatch").body)->dispatched_job_id;
  };
  const std::string first = dispatch();
  const std::string second = dispatch();
  expect_why("work", "ok: launches_others");
  expect_why(second, "waiting: queued", {"1 running and 1 queued"});
  crash(*live(first).at(0));
  expect_why(second, "stuck: queued > allocations > crash_loop");
}

TEST_F(WhyJob, APeriodicJobLeadsToItsLatestLaunch) {
  submit(top_with("nightly", R"(periodic { crons = ["@yearly"] })", "batch"));
  ASSERT_EQ(call("PUT /v1/job/nightly/periodic/force").status, 200);
  expect_why("nightly", "ok: launches_others");
  crash(*state().table<Allocation>().with_prefix("").at(0));
  expect_why("nightly", "stuck: launches_others > allocations > crash_loop");
}

TEST_F(WhyJob, APeriodicJobSkipsALaunch) {
  submit(top_with("work", R"(periodic {; crons = ["* * * * *"]; prohibit_overlap = true; })", "batch"));
  executor.advance(150s);
  expect_why("work", "waiting: launch_missed", {"skipped the launch"});
}

TEST_F(WhyJob, CanariesWaitToBePromotedAndAPausedRolloutToBeResumed) {
  update("canary = 1");
  act(node);
  const std::string id = deployment("web")->id;
  expect_why("web", "waiting: allocations > needs_promotion", {"berth deployment promote " + short_id(id)});
  call("PUT /v1/deployment/pause/" + id, R"({"Pause":true})");
  expect_why("web", "waiting: allocations > deployment_paused", {"berth deployment resume"});
  submit(job_file("web", 1, "", "service", "3"));
  expect_why(id, "ok: deployment_cancelled");
}

TEST_F(WhyJob, AStalledRolloutFailsAndNamesTheVersionToGoBackTo) {
  update("canary = 1");
  crash(*live("web").at(1));
  expect_why(deployment("web")->id, "stuck: deployment_running > crash_loop", {"0 of 1", "fails in 10m"});
  executor.advance(11min);
  expect_why("web", "stuck: allocations > deployment_failed > crash_loop",
             {"progress deadline", "berth job revert web 0"});
  EXPECT_THAT(why("web").next, Not(HasSubstr("tries again")));
}

TEST_F(WhyJob, ARolloutThatWasRevertedIsHistory) {
  update("canary = 1; auto_revert = true");
  const std::string id = deployment("web")->id;
  report_events(*live("web").at(1), TaskPhase::running, {client::events::unhealthy("The task had not run")},
                false);
  expect_why("web", "stuck: allocations > unhealthy", {"goes back to its last stable version"});
  executor.advance(11min);
  act(node);
  expect_why(id, "ok: deployment_failed > unhealthy");
  expect_why("web", "ok: allocations");
}

TEST_F(WhyJob, ADrainWaitsForAReplacementThatHasNowhereToGo) {
  submit(job_file("web", 2));
  act(node);
  drain(node);
  act(node);
  expect_why("c1", "stuck: node_draining > migration_paced > no_nodes > node_draining",
             {"has 1 allocation left", "stops whatever is left in 1h"});
}

TEST_F(WhyJob, ADrainWaitsForBatchWork) {
  submit(job_file("work", 1, "", "batch"));
  act(node);
  drain(node);
  expect_why("c1", "waiting: node_draining > batch_running", {"berth node drain -enable -force 00000001"});
}

TEST_F(WhyJob, TwoGroupsOfOneJobWantTheSameVolume) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  std::string text = job_file("db", 1, volume_block());
  const size_t group = text.find("group");
  text.insert(group, replace_all(text.substr(group, text.rfind('}') - group), "\"app\"", "\"other\"") + "\n");
  submit(text);
  expect_why("db", "stuck: allocations > volume > volume_held > volume_in_use", {"a volume of its own"});
}

TEST_F(WhyJob, ACommandIsSafeToPaste) {
  submit(top_with("web", R"(depends_on "-it's$x" {})"));
  submit(job_file("-it's$x"));
  call("DELETE /v1/job/" + percent_encode("-it's$x"));
  EXPECT_EQ(why("web").advice.at(0).command, R"(berth job start -- '-it'\''s$x')");
}

}  // namespace
}  // namespace berth::server
