#include "harness.hpp"

namespace berth::server {
namespace {

class Queries : public ServerTest {
 protected:
  Exchange watch(const std::string& path) {
    return begin("GET " + path + "?wait=1m&index=" + call("GET " + path).headers.at("X-Nomad-Index"));
  }

  void add_roomy_node() {
    ScriptedNode& node = add_node();
    node.hello.node.node_resources = {.cpu = {1'000'000}, .memory = {1'000'000}, .disk = {1'000'000}};
    node.connect(*server);
  }
};

TEST_F(Queries, ABlockingQueryWakesForItsOwnSubjectOnly) {
  add_node();
  submit(job_file("web"));
  const Exchange own = watch("/v1/job/web/allocations");
  const Exchange absent = watch("/v1/job/later");
  submit(job_file("other"));
  EXPECT_FALSE(own->ended || absent->ended);
  submit(job_file("web", 2));
  submit(job_file("later"));
  EXPECT_TRUE(own->ended);
  EXPECT_EQ(absent->response.status, 200);
}

TEST_F(Queries, AQuietOneAnswersWhenItsWaitIsOver) {
  const Exchange quiet = watch("/v1/nodes");
  executor.advance(59s);
  EXPECT_FALSE(quiet->ended);
  executor.advance(5s);
  EXPECT_EQ(quiet->response.body, "[]");
}

TEST_F(Queries, AnAbandonedOneIsReleased) {
  const Exchange left = watch("/v1/nodes");
  left->go_away();
  EXPECT_EQ(left.use_count(), 1);
}

TEST_F(Queries, PagesCoverAFilteredListOnceInEitherDirection) {
  for (const char* id : {"a", "b-é", "c", "d", "e"}) {
    submit(job_file(id, 0));
  }
  for (const bool reverse : {false, true}) {
    std::string seen;
    std::string token;
    do {
      const std::string path =
          fmt::format("/v1/jobs?per_page=2&reverse={}&filter=ID+!%3D+%22c%22&next_token={}", reverse,
                      percent_encode(token));
      seen += join(ids(path), ",") + ";";
      token = call("GET " + path).headers["X-Nomad-NextToken"];
    } while (!token.empty());
    EXPECT_EQ(seen, reverse ? "e,d;b-é,a;" : "a,b-é;d,e;");
  }
}

TEST_F(Queries, PagesThatAreSoughtByAgeMatchTheWholeList) {
  ScriptedNode& node = add_node();
  call("PUT /v1/namespace/other");
  for (const std::string id : {"a", "b", "c"}) {
    submit(job_file(id, 4));
    call("PUT /v1/jobs?namespace=other", request_for(job_file(id, 2)));
    act(node);
  }
  call("DELETE /v1/job/b?purge=true");
  act(node);
  call("PUT /v1/system/gc");
  for (const std::string list : {"allocations?", "allocations?namespace=*", "allocations?namespace=other",
                                 "evaluations?namespace=*", "evaluations?job=c"}) {
    for (const std::string order : {"", "&reverse=true"}) {
      const std::vector<std::string> whole = ids("/v1/" + list + order);
      ASSERT_THAT(whole, ::testing::Not(IsEmpty())) << list;
      for (const int size : {1, 3, 100}) {
        std::vector<std::string> seen;
        std::string token;
        do {
          const std::string path =
              fmt::format("/v1/{}{}&per_page={}&next_token={}", list, order, size, token);
          std::ranges::copy(ids(path), std::back_inserter(seen));
          token = call("GET " + path).headers["X-Nomad-NextToken"];
        } while (!token.empty());
        EXPECT_EQ(seen, whole) << list << order << " by " << size;
      }
    }
  }
}

TEST_F(Queries, APageIsFoundBehindManyRowsOfAnotherNamespace) {
  add_roomy_node();
  call("PUT /v1/namespace/other");
  submit(job_file("web", 1500));
  call("PUT /v1/jobs?namespace=other", request_for(job_file("late", 3)));
  EXPECT_THAT(ids("/v1/allocations?namespace=other&per_page=2"), SizeIs(2));
  EXPECT_THAT(ids("/v1/allocations?per_page=2&next_token=0"), SizeIs(2));
}

TEST_F(Queries, AFilterTakesTurnsAndEndsWithItsCaller) {
  add_roomy_node();
  submit(job_file("web", 1500));
  const auto start = [this](const std::string& target) {
    auto exchange = std::make_shared<testing::RecordingResponder>();
    router.handle({.method = "GET", .target = target}, exchange);
    return exchange;
  };
  const auto count_steps = [this] {
    int steps = 0;
    while (executor.step()) {
      ++steps;
    }
    return steps;
  };
  const std::string slow_list = "/v1/allocations?filter=JobID+%3D%3D+none";
  const Exchange slow = start(slow_list);
  const Exchange quick = start("/v1/nodes?filter=Name+!%3D+none");
  while (!quick->ended && executor.step()) {
  }
  EXPECT_FALSE(slow->ended);
  const int steps_to_finish = count_steps();
  EXPECT_EQ(slow->response.body, "[]");

  start(slow_list)->go_away();
  EXPECT_LT(count_steps(), steps_to_finish / 2);
}

TEST_F(Queries, ALongListComesInPiecesAndIsWhole) {
  add_roomy_node();
  submit(job_file("web", 1000));
  const Exchange stalled = begin("GET /v1/allocations");
  EXPECT_FALSE(stalled->ended);
  EXPECT_LT(stalled->response.body.size(), 300'000U);
  stalled->go_away();
  EXPECT_THAT(ids("/v1/allocations"), SizeIs(1000));
}

TEST_F(Queries, BadParametersAreNamed) {
  submit(job_file("web", 0));
  for (const std::string name : {"index", "wait", "per_page", "reverse", "meta"}) {
    const Response reply = call("GET /v1/jobs?" + name + "=soon");
    EXPECT_EQ(reply.status, 400);
    EXPECT_THAT(reply.body, HasSubstr(name));
  }
  EXPECT_THAT(call("GET /v1/jobs?filter=Stauts+%3D%3D+%22x%22").body, HasSubstr("Status"));
}

TEST_F(Queries, SearchKeepsToItsNamespaceAndItsLimit) {
  call("PUT /v1/namespace/dev", "{}");
  call("PUT /v1/jobs?namespace=dev", request_for(job_file("web-dev", 0)));
  for (int number = 0; number < 21; ++number) {
    submit(job_file(fmt::format("web{}", number), 0));
  }
  const auto search = [this](const std::string& query) {
    return *from_json<SearchReply>(
        call("PUT /v1/search" + query, R"({"Prefix":"web","Context":"jobs"})").body);
  };
  EXPECT_THAT(search("?namespace=dev").matches.at("jobs"), ElementsAre("web-dev"));
  EXPECT_THAT(search("").matches.at("jobs"), SizeIs(20));
  EXPECT_TRUE(search("").truncations.at("jobs"));
  EXPECT_THAT(call("PUT /v1/search/fuzzy?namespace=*", R"({"Text":"B-D"})").body,
              HasSubstr(R"("jobs":[{"ID":"web-dev","Scope":["dev","web-dev"]}])"));
}

TEST_F(Queries, ParsingOverHttpReadsNoFileOfTheServers) {
  const Response reply =
      call("PUT /v1/jobs/parse", R"json({"JobHCL":"job \"a\" { name = file(\"/etc/hostname\") }"})json");
  EXPECT_EQ(reply.status, 400);
  EXPECT_THAT(reply.body, HasSubstr("input.hcl:1:"));
}

}  // namespace
}  // namespace berth::server
