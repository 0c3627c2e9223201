#include "why_harness.hpp"

namespace berth::server {
namespace {

class WhyRoute : public WhyTest {
 protected:
  // "NAME VERDICT" for each.
  std::vector<std::string> listed(const std::string& query = "") {
    const Result<std::vector<Explanation>> all =
        from_json<std::vector<Explanation>>(call("GET /v1/why" + query).body);
    std::vector<std::string> rows;
    for (const Explanation& one : *all) {
      rows.push_back(one.subject.name + " " + to_string(one.verdict));
    }
    return rows;
  }
};

TEST_F(WhyRoute, HasTheDocumentedShape) {
  node_with();
  EXPECT_EQ(call("GET /v1/why").body, "[]");
  const std::string subject =
      R"({"Kind":"node","ID":"00000001-0000-0000-0000-000000000000","Name":"c1","Namespace":""})";
  EXPECT_EQ(
      call("GET /v1/why/c1").body,
      R"({"Subject":)" + subject + R"(,"Verdict":"ok","Chain":[{"Subject":)" + subject +
          R"(,"Cause":"ok","Text":"Nothing is wrong with node \"c1\".","Detail":[]}],"Next":"","Advice":[]})");
}

TEST_F(WhyRoute, FindsBySeveralNamesAndSaysWhenItCannot) {
  add_plugin_node();
  ASSERT_EQ(create(spec()).status, 200);
  submit(job_file("data"));
  submit(job_file("database"));
  EXPECT_EQ(why("data").subject.kind, SubjectKind::job);
  EXPECT_EQ(why("data?kind=volume").subject.kind, SubjectKind::volume);
  EXPECT_EQ(why("datab").subject.id, "database");
  EXPECT_EQ(why("00000001").subject.name, "c1");
  const std::string alloc = live("data").at(0)->id;
  EXPECT_EQ(why(alloc.substr(0, 7)).subject.id, alloc);
  EXPECT_EQ(why(alloc + "?namespace=other").subject.id, alloc);

  EXPECT_EQ(call("GET /v1/why/dat").body,
            R"("dat" matches several things: job "data", job "database", volume "data")");
  EXPECT_EQ(call("GET /v1/why/data?kind=node").status, 404);
  EXPECT_EQ(call("GET /v1/why/data?namespace=other").status, 404);
  EXPECT_EQ(call("GET /v1/why/data?kind=frog").status, 400);
  EXPECT_EQ(call("GET /v1/why?namespace=other").status, 404);
  EXPECT_EQ(why(live("data").at(0)->eval_id.substr(0, 8)).subject.id, "data");
}

TEST_F(WhyRoute, TheListHasTheWorstFirstAndIsBounded) {
  ScriptedNode& node = node_with();
  submit(job_file("fine"));
  act(node);
  submit(job_file("a-starting"));
  const std::string huge = request_for(task_with("huge", "resources { memory = 9000 }"));
  call("PUT /v1/jobs", huge);
  node_with().go_silent();
  executor.advance(1min);
  EXPECT_THAT(listed(), ElementsAre("huge stuck", "c2 stuck", "a-starting waiting"));
  ASSERT_EQ(call("PUT /v1/namespace", R"({"Name":"other"})").status, 200);
  EXPECT_THAT(listed("?namespace=other"), ElementsAre("c2 stuck"));
  for (int number = 0; number < 55; ++number) {
    call("PUT /v1/jobs", replace_all(huge, "huge", fmt::format("huge-{}", number)));
  }
  EXPECT_THAT(listed("?namespace=*"), AllOf(SizeIs(51), ::testing::Contains("c2 stuck")));
}

TEST_F(WhyRoute, BothWaitForAChange) {
  node_with();
  submit(job_file("web"));
  const std::string query = "?index=" + call("GET /v1/why").headers.at("X-Nomad-Index");
  const Exchange one = begin("GET /v1/why/web" + query);
  const Exchange all = begin("GET /v1/why" + query);
  EXPECT_FALSE(one->ended || all->ended);
  crash(*live("web").at(0));
  EXPECT_THAT(one->response.body, HasSubstr("crash_loop"));
  EXPECT_FALSE(all->ended) << "the list is paced";
  executor.advance(1s);
  EXPECT_THAT(all->response.body, HasSubstr("crash_loop"));

  const Exchange quiet = begin("GET /v1/why?wait=10s&index=" + all->response.headers.at("X-Nomad-Index"));
  begin("GET /v1/why?index=1")->go_away();
  executor.advance(5s);
  EXPECT_FALSE(quiet->ended);
  executor.advance(10s);
  EXPECT_EQ(quiet->response.status, 200);
  EXPECT_TRUE(quiet->ended);
}

class WhyWithAcls : public WhyRoute {
 protected:
  WhyWithAcls() {
    settings.acl.enabled = true;
    restart();
    root = from_json<AclToken>(call("PUT /v1/acl/bootstrap").body)->secret_id;
    headers = {{"x-nomad-token", root}};
    call("PUT /v1/namespace/hush");
  }

  void become(const std::string& rules) {
    headers = {{"x-nomad-token", root}};
    call("PUT /v1/acl/policy/mine", to_json(AclPolicy{.rules = rules}));
    const AclToken wish{.type = "client", .policies = {"mine"}};
    headers = {
        {"x-nomad-token", from_json<AclToken>(call("PUT /v1/acl/token", to_json(wish)).body)->secret_id}};
  }

  const std::string reads_jobs = "namespace \"default\" { capabilities = [\"read-job\"] }\n";
  const std::string reads_nodes = "node { policy = \"read\" }\n";
  std::string root;
};

TEST_F(WhyWithAcls, StderrNeedsReadLogs) {
  int asked = 0;
  node_with().answer = [&](const Request&) {
    ++asked;
    return Response{.body = "hush\n"};
  };
  submit(job_file("web"));
  crash(*live("web").at(0));
  become(reads_jobs);
  expect_why("web", "stuck: allocations > crash_loop");
  EXPECT_THAT(call("GET /v1/why").body, Not(HasSubstr("hush")));
  EXPECT_EQ(asked, 0);
  become(R"(namespace "default" { capabilities = ["read-job", "read-logs"] })");
  expect_why("web", "stuck: allocations > crash_loop", {"| hush"});
}

TEST_F(WhyWithAcls, ANodesFactsNeedNodeRead) {
  node_with([](Node& node) { node.meta["rack"] = "hush"; });
  submit(group_with("web", R"(constraint {; attribute = "${meta.rack}"; value = "r2"; })"));
  become(reads_jobs);
  expect_why("web", "stuck: constraint > hidden", {"node:read"});
  EXPECT_THAT(call("GET /v1/why/web").body, Not(HasSubstr("hush")));
  EXPECT_EQ(call("GET /v1/why/c1").status, 404);
  become(reads_jobs + reads_nodes);
  expect_why("web", "stuck: constraint > attribute_differs", {"hush"});
}

TEST_F(WhyWithAcls, AnotherNamespacesJobIsNeverNamed) {
  ScriptedNode& node = node_with();
  const std::string port = R"(network {; port "http" { static = 80 }; })";
  call("PUT /v1/jobs?namespace=hush", request_for(group_with("hush-job", port, 1, "batch")));
  const std::string hidden = node.assigned.begin()->first;
  submit(group_with("web", port));
  expect_why("web", "stuck: port_taken > port_holder", {"hush-job"});
  become(reads_jobs + reads_nodes);
  expect_why("web", "stuck: port_taken > hidden");

  const Headers mine = std::exchange(headers, {{"x-nomad-token", root}});
  drain(node);
  headers = mine;
  expect_why("c1", "waiting: node_draining > hidden");
  EXPECT_THAT(call("GET /v1/why?namespace=*").body,
              AllOf(Not(HasSubstr("hush")), Not(HasSubstr(short_id(hidden)))));
  EXPECT_EQ(call("GET /v1/why/" + hidden).status, 404);
  EXPECT_EQ(call("GET /v1/why/hush?namespace=*").status, 404);
}

TEST_F(WhyWithAcls, APluginAndAVolumeNeedTheirOwnRights) {
  ScriptedNode& node = node_with();
  submit(task_with("plugin", R"(csi_plugin {; id = "p"; type = "node"; })", "system"));
  act(node);
  node.hello.node.csi_node_plugins["p"] = {.plugin_id = "p",
                                           .alloc_id = live("plugin").at(0)->id,
                                           .state = CsiPluginState::broken,
                                           .health_description = "hush"};
  node.connect(*server);
  CsiVolume volume = spec();
  volume.external_id = {"disk-1"};
  ASSERT_EQ(enroll(volume).status, 200);
  expect_why("data", "stuck: plugin_needed > plugin_broken", {"hush"});
  become(R"(namespace "default" { capabilities = ["csi-read-volume"] })");
  expect_why("data", "stuck: plugin_needed > hidden", {"plugin:read"});
  EXPECT_THAT(call("GET /v1/why").body, Not(HasSubstr("hush")));
  become(R"(plugin { policy = "read" })");
  EXPECT_THAT(listed(), ElementsAre("p stuck"));
}

TEST_F(WhyWithAcls, WhoeverMayReadNothingIsNotToldThatAllIsWell) {
  become(reads_jobs);
  EXPECT_EQ(call("GET /v1/why?namespace=hush").status, 403);
  headers.clear();
  EXPECT_EQ(call("GET /v1/why").status, 403);
}

}  // namespace
}  // namespace berth::server
