#include <set>

#include "harness.hpp"
#include "model/service_registration.hpp"

namespace berth::server {
namespace {

class Catalogue : public ServerTest {
 protected:
  // Runs a job of one allocation, which offers nothing yet.
  std::string run(const std::string& job_id) {
    submit(job_file(job_id));
    return live(job_id).at(0)->id;
  }

  void offer(const std::string& alloc_id, ServiceInstances services) {
    node.services[alloc_id] = std::move(services);
    node.report(alloc_id, ClientStatus::running);
  }

  static ServiceInstance instance(std::string id, std::string name = "web", bool healthy = true,
                                  StringList tags = {}) {
    return {.id = std::move(id),
            .name = std::move(name),
            .tags = std::move(tags),
            .address = "10.0.0.1",
            .port = 80,
            .healthy = healthy};
  }

  uint64_t index_of(const std::string& path) {
    return std::stoull(call("GET " + path).headers.at("X-Nomad-Index"));
  }

  Exchange watch(const std::string& path) {
    return begin(fmt::format("GET {}{}index={}", path, path.find('?') == std::string::npos ? '?' : '&',
                             index_of(path)));
  }

  ScriptedNode& node = add_node();
};

TEST_F(Catalogue, ListsWhatIsReportedByNameJobAndAllocation) {
  const std::string alloc = run("site");
  offer(alloc, {instance("a", "web", true, {"z", "blue"}), instance("b", "web", false, {"blue"}),
                instance("c", "admin")});
  EXPECT_EQ(call("GET /v1/services").body,
            R"([{"Namespace":"default","Services":[{"ServiceName":"admin","Tags":[]},)"
            R"({"ServiceName":"web","Tags":["blue","z"]}]}])");
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("a", "b"));
  EXPECT_THAT(ids("/v1/service/web?healthy"), ElementsAre("a"));
  EXPECT_THAT(ids("/v1/service/web?namespace=*&filter=%22z%22+not+in+Tags"), ElementsAre("b"));
  EXPECT_THAT(ids("/v1/job/site/services"), ElementsAre("a", "b", "c"));
  EXPECT_THAT(ids("/v1/allocation/" + alloc + "/services?healthy=true"), ElementsAre("a", "c"));
  EXPECT_THAT(ids("/v1/service/WEB?ignore_case"), SizeIs(2));
  for (const char* path :
       {"/v1/service/WEB", "/v1/service/web?namespace=dev", "/v1/services?namespace=dev"}) {
    EXPECT_EQ(call(std::string("GET ") + path).body, "[]") << path;
  }
  EXPECT_EQ(call("GET /v1/job/nosuch/services").status, 404);
  EXPECT_EQ(call("GET /v1/allocation/nosuch/services").status, 404);

  const ServiceRegistration listed =
      from_json<std::vector<ServiceRegistration>>(call("GET /v1/service/admin").body)->at(0);
  EXPECT_EQ(std::tie(listed.node_id, listed.datacenter, listed.job_id, listed.alloc_id, listed.address,
                     listed.port),
            std::tuple(node.hello.node.id, "dc1", "site", alloc, "10.0.0.1", 80));
}

TEST_F(Catalogue, AnInstanceGoesWhenItsAllocationIsToldToStopOrEndsWhateverItsClientSays) {
  const std::string stopped = run("stopped");
  const std::string failed = run("failed");
  offer(stopped, {instance("a")});
  offer(failed, {instance("b")});
  call("DELETE /v1/job/stopped");
  node.report(stopped, ClientStatus::running);
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("b"));
  node.report(failed, ClientStatus::failed);
  node.report(failed, ClientStatus::running);
  EXPECT_EQ(call("GET /v1/services").body, "[]");
}

TEST_F(Catalogue, NothingStaleSurvivesRebootsThoughNoDeregistrationEverArrives) {
  run("site");
  for (int boot = 0; boot < 4; ++boot) {
    const std::string id = fmt::format("boot-{}", boot);
    offer(live("site").at(0)->id, {instance(id)});
    EXPECT_THAT(ids("/v1/service/web"), ElementsAre(id));
    node.go_silent();
    restart();
    EXPECT_THAT(ids("/v1/service/web"), ElementsAre(id)) << "the server alone may have restarted";
    if (boot % 2 == 0) {
      executor.advance(1min);
      EXPECT_THAT(ids("/v1/service/web"), IsEmpty());
    }
    node.connect(*server);
    executor.advance(1s);
  }
}

TEST_F(Catalogue, NamesAreChosenByPrefix) {
  offer(run("site"), {instance("a", "web"), instance("b", "admin")});
  EXPECT_EQ(call("GET /v1/services?prefix=w").body,
            R"([{"Namespace":"default","Services":[{"ServiceName":"web","Tags":[]}]}])");
  EXPECT_EQ(call("GET /v1/services?prefix=x").body, "[]");
}

TEST_F(Catalogue, ADisconnectedInstanceReturnsOnlyWithItsClientsReport) {
  submit(job_file("site", 1, R"(disconnect { lost_after = "10m" })"));
  const std::string alloc = live("site").at(0)->id;
  offer(alloc, {instance("a")});
  node.go_silent();
  executor.advance(1min);
  node.connect(*server);
  executor.settle();
  EXPECT_THAT(ids("/v1/service/web"), IsEmpty());
  offer(alloc, {instance("a")});
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("a"));
}

TEST_F(Catalogue, ANodeThatIsPurgedOrMovesTakesItsInstancesAlong) {
  offer(run("site"), {instance("a")});
  node.hello.node.datacenter = "dc2";
  node.connect(*server);
  EXPECT_THAT(call("GET /v1/service/web").body, HasSubstr("dc2"));
  call("PUT /v1/node/" + node.hello.node.id + "/purge");
  EXPECT_THAT(ids("/v1/service/web"), IsEmpty());
}

TEST_F(Catalogue, ShowsOnlyWhatIsDurableAndDoesNotWaitForTheDisk) {
  const std::string alloc = run("site");
  offer(alloc, {instance("a")});
  storage->latency = 3s;
  storage->fault = failure("disk full");
  offer(alloc, {instance("b")});
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("a"));
  executor.advance(4s);
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("a"));
}

TEST_F(Catalogue, ABlockingQueryWakesOnlyWhenItsAnswerChanges) {
  const std::string site = run("site");
  offer(site, {instance("a")});
  const Exchange all = watch("/v1/service/web");
  const Exchange healthy = watch("/v1/service/web?healthy");
  const Exchange absent = watch("/v1/service/later");
  const std::string other = run("other");
  offer(other, {instance("x", "db")});
  offer(other, {instance("y", "cache")});
  node.report(site, ClientStatus::running, true);
  EXPECT_FALSE(all->ended || healthy->ended || absent->ended);

  const Exchange names = watch("/v1/services");
  offer(site, {instance("a"), instance("b", "web", false)});
  EXPECT_TRUE(all->ended);
  EXPECT_FALSE(healthy->ended);
  offer(site, {instance("a", "web", false), instance("b", "web", false)});
  EXPECT_EQ(healthy->response.body, "[]");
  EXPECT_FALSE(names->ended);

  offer(other, {instance("z", "later")});
  EXPECT_TRUE(absent->ended && names->ended);
}

TEST_F(Catalogue, IndexesRiseWhenTheLastInstanceGoesAndNeverFallOnARestart) {
  const std::string alloc = run("site");
  offer(alloc, {instance("a")});
  const Exchange waiting = watch("/v1/service/web");
  offer(alloc, {});
  EXPECT_EQ(waiting->response.body, "[]");
  const uint64_t emptied = index_of("/v1/service/web");
  restart();
  EXPECT_GE(index_of("/v1/service/web"), emptied);
  EXPECT_GE(index_of("/v1/services"), emptied);
}

TEST_F(Catalogue, ADeletedInstanceStaysOutUntilItIsOfferedAnew) {
  const std::string alloc = run("site");
  offer(alloc, {instance("a"), instance("b")});
  EXPECT_EQ(call("DELETE /v1/service/web/a?namespace=dev").status, 404);
  EXPECT_EQ(call("DELETE /v1/service/db/a").status, 404);
  EXPECT_EQ(call("DELETE /v1/service/web").status, 400);
  EXPECT_EQ(call("DELETE /v1/service/web/a").status, 200);
  offer(alloc, {instance("a", "web", false), instance("b")});
  restart();
  node.connect(*server);
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("b"));
  offer(alloc, {});
  offer(alloc, {instance("a")});
  EXPECT_THAT(ids("/v1/service/web"), ElementsAre("a"));
}

TEST_F(Catalogue, AChoiceIsSpreadOverKeysAndMovesOnlyWithItsInstance) {
  const std::string alloc = run("site");
  offer(alloc, {instance("a"), instance("b"), instance("c"), instance("d")});
  const auto chosen = [&](int key) { return ids(fmt::format("/v1/service/web?choose=1|{}", key)).at(0); };
  std::map<int, std::string> before;
  std::set<std::string> used;
  for (int key = 0; key < 40; ++key) {
    used.insert(before[key] = chosen(key));
  }
  EXPECT_THAT(used, SizeIs(4));
  offer(alloc, {instance("a"), instance("b"), instance("c")});
  for (const auto& [key, id] : before) {
    EXPECT_EQ(chosen(key) == id, id != "d");
    EXPECT_THAT(ids(fmt::format("/v1/service/web?choose=1|{}&filter=ID==%22b%22", key)), ElementsAre("b"));
  }
  EXPECT_THAT(ids("/v1/service/web?choose=9|k"), SizeIs(3));
  for (const char* wrong : {"1", "1|", "|k", "-1|k", "x|k"}) {
    EXPECT_EQ(call(std::string("GET /v1/service/web?choose=") + wrong).status, 400) << wrong;
  }
}

TEST_F(Catalogue, PagesFollowEachOther) {
  offer(run("site"), {instance("a"), instance("b"), instance("c")});
  const std::string token = call("GET /v1/service/web?per_page=2").headers.at("X-Nomad-NextToken");
  EXPECT_THAT(ids("/v1/service/web?per_page=2&next_token=" + token), ElementsAre("c"));
}

}  // namespace
}  // namespace berth::server
