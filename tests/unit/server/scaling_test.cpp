#include "harness.hpp"
#include "model/scaling_requests.hpp"

namespace berth::server {
namespace {

class Scaling : public ServerTest {
 protected:
  Scaling() {
    submit(job_file("web", 1, "scaling {\nmin = 1\nmax = 4\npolicy { cooldown = \"1m\" }\n}"));
    act(node);
  }

  Response scale(const std::string& members) {
    return call("PUT /v1/job/web/scale", R"({"Target":{"Group":"app"},)" + members + "}");
  }

  GroupScaleStatus status() {
    return from_json<JobScaleStatus>(call("GET /v1/job/web/scale").body)->task_groups.at("app");
  }

  ScriptedNode& node = add_node();
};

TEST_F(Scaling, ANewCountIsANewVersionThatRestartsNothing) {
  const std::string first = live("web").at(0)->id;
  const auto reply = from_json<JobWriteReply>(scale(R"("Count":3,"Message":"busy")").body);
  EXPECT_EQ(state().find<Evaluation>(reply->eval_id)->triggered_by, Trigger::job_scaling);
  act(node);
  restart();
  EXPECT_EQ(live("web").at(0)->id, first);
  const GroupScaleStatus group = status();
  EXPECT_THAT((std::vector{group.desired, group.placed, group.running, group.healthy}),
              ElementsAre(3, 3, 3, 3));
  ASSERT_THAT(group.events, SizeIs(1));
  EXPECT_EQ(group.events[0].previous_count, 1);
  EXPECT_EQ(group.events[0].eval_id, reply->eval_id);
}

TEST_F(Scaling, ARefusalNamesItsCauseAndLeavesNoEvent) {
  for (const auto& [members, words] : std::vector<std::pair<std::string, std::string>>{
           {R"("Count":0)", "minimum of 1"},
           {R"("Count":5)", "maximum of 4"},
           {R"("Count":-1)", "cannot be a group's count"},
           {R"("Count":2,"Error":true)", "cannot have a Count"},
           {R"("Count":2,"JobModifyIndex":1)", "Enforcing job modify index"},
           {R"("Count":2,"Target":{"Group":"db"})", "has no group"},
           {R"("Count":2,"Target":{"Group":"app","Job":"other"})", "the request is for"},
           {R"("Meta":[1])", "must be an object"},
           {R"("Message":")" + std::string(20'000, 'x') + '"', "16 KiB"}}) {
    const Response reply = scale(members);
    EXPECT_GE(reply.status, 400) << members;
    EXPECT_THAT(reply.body, HasSubstr(words));
  }
  EXPECT_THAT(status().events, IsEmpty());
  EXPECT_EQ(job("web")->version, 0U);

  scale(R"("Count":2)");
  EXPECT_THAT(scale(R"("Count":3)").body, HasSubstr("blocked due to active deployment"));
}

TEST_F(Scaling, ACountThatAVolumeCannotServeIsRefused) {
  submit(job_file("db", 1, R"(update { max_parallel = 0 }
    volume "data" {
      type = "csi"
      source = "data"
      access_mode = "single-node-writer"
      attachment_mode = "file-system"
    })"));
  EXPECT_THAT(call("PUT /v1/job/db/scale", R"({"Target":{"Group":"app"},"Count":2})").body,
              HasSubstr("cannot share"));
}

TEST_F(Scaling, ARevertCannotBringBackACountAboveTheClustersLimit) {
  scale(R"("Count":4)");
  submit(job_file("web"));
  settings.job_max_count = 3;
  restart();
  EXPECT_THAT(call("PUT /v1/job/web/revert", R"({"JobVersion":1})").body, HasSubstr("job_max_count of 3"));
  EXPECT_EQ(job("web")->version, 2U);
}

TEST_F(Scaling, TheLatestEventsAreKeptUntilTheJobIsPurged) {
  for (int number = 1; number <= 25; ++number) {
    scale(fmt::format(R"("Error":true,"Message":"{}")", number));
  }
  ASSERT_THAT(status().events, SizeIs(20));
  EXPECT_EQ(status().events.front().message, "25");
  EXPECT_EQ(job("web")->version, 0U);
  call("DELETE /v1/job/web?purge=true");
  EXPECT_EQ(state().table<ScalingHistory>().size(), 0U);
}

TEST_F(Scaling, APolicyKeepsItsIdThroughVersionsAndIsDisabledWhileItsJobIsStopped) {
  submit(job_file("worker", 1, "scaling { max = 2 }"));
  EXPECT_THAT(ids("/v1/scaling/policies"), SizeIs(2));
  EXPECT_THAT(ids("/v1/scaling/policies?type=vertical"), IsEmpty());
  const std::string id = ids("/v1/scaling/policies?job=web").at(0);
  scale(R"("Count":2)");
  EXPECT_EQ(job("web")->task_groups[0].scaling->id, id);
  EXPECT_THAT(call("GET /v1/scaling/policy/" + id).body, HasSubstr("cooldown"));
  call("DELETE /v1/job/web");
  EXPECT_EQ(from_json<ScalingPolicy>(call("GET /v1/scaling/policy/" + id).body)->enabled, false);
  call("DELETE /v1/job/web?purge=true");
  EXPECT_EQ(call("GET /v1/scaling/policy/" + id).status, 404);
}

}  // namespace
}  // namespace berth::server
