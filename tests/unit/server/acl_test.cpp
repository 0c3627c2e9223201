#include <set>

#include "acl/vocabulary.hpp"
#include "api/peer_routes.hpp"
#include "api/server_routes.hpp"
#include "harness.hpp"
#include "lone_server.hpp"
#include "model/signed_identity.hpp"
#include "model/vault_rules.hpp"
#include "server/edit.hpp"

namespace berth::server {
namespace {

using namespace std::string_literals;
using ::testing::AllOf;
using ::testing::Not;
using ::testing::StartsWith;

// A cluster in which all that has "hush" in its name is in the namespace "hush".
class Acls : public ServerTest {
 protected:
  Acls() {
    settings.acl.enabled = true;
    restart();
    router.add(api::member_routes(servers));
    router.add(api::leadership_routes(servers));
    root = from_json<AclToken>(call("PUT /v1/acl/bootstrap").body)->secret_id;
    as(root);
    EXPECT_EQ(call("PUT /v1/namespace/hush").status, 200);
    node = &add_node();
    node->hello.node.attributes[templates_attribute] = "true";
    node->connect(*server);
    EXPECT_EQ(call("PUT /v1/jobs?namespace=hush", request_for(templated_job("hush-job"))).status, 200);
    EXPECT_EQ(call("PUT /v1/var/hush-var?namespace=hush", R"({"Items":{"k":"hush-value"}})").status, 200);
    hidden = state().allocations_by_job().list(store::job_key("hush", "hush-job")).at(0);
  }

  static std::string templated_job(const std::string& id) {
    return replace_all(job_file(id), "resources {",
                       "template {\ndata = \"x\"\ndestination = \"local/x\"\n}\nresources {");
  }

  void as(const std::string& secret) { headers = {{"x-nomad-token", secret}}; }

  Response as_root(std::string_view line, std::string body = "") {
    const Headers before = std::exchange(headers, {{"x-nomad-token", root}});
    Response response = call(line, std::move(body));
    headers = before;
    EXPECT_EQ(response.status, 200) << line << ": " << response.body;
    return response;
  }

  void put_policy(const std::string& name, const std::string& rules, std::optional<JobAcl> to = {}) {
    as_root("PUT /v1/acl/policy/" + name, to_json(AclPolicy{.rules = rules, .job_acl = std::move(to)}));
  }

  // Goes on with a new token, which has the policy "mine".
  AclToken become(const std::string& rules, Duration ttl = {}) {
    put_policy("mine", rules);
    const AclToken wish{.type = "client", .policies = {"mine"}, .expiration_ttl = {ttl}};
    AclToken token = *from_json<AclToken>(as_root("PUT /v1/acl/token", to_json(wish)).body);
    as(token.secret_id);
    return token;
  }

  std::string identity_of_hidden_task() {
    const SignIdentitiesRequest wish{hidden->id, "main", {"default"}};
    const Response reply = node->ask({"PUT", std::string(sign_identities_path), {}, to_json(wish)});
    return from_json<SignIdentitiesReply>(reply.body)->identities.at(0).token;
  }

  // Asks the route about what is in "hush", or for one that goes by ID, about such a thing from "default".
  Exchange probe(const api::Route& route) {
    const std::string_view pattern = route.pattern;
    const auto has = [&](std::string_view part) { return pattern.find(part) != std::string_view::npos; };
    std::string id = "hush";
    if (has("/allocation/") || has("/fs/")) id = hidden->id;
    if (has("/evaluation/")) id = hidden->eval_id;
    if (has("/deployment/")) id = hidden->deployment_id;
    const std::string_view method = route.verb == api::Verb::get   ? "GET"
                                    : route.verb == api::Verb::put ? "PUT"
                                                                   : "DELETE";
    const std::string body = has("/volume/csi/") ? R"({"Volumes":[{}]})"
                             : has("/pools")     ? R"({"Name":"hush"})"
                                                 : "";
    return begin(fmt::format("{} {}?topic=Job&text=hush{}", method, replace_all(pattern, "{id}", id),
                             id == "hush" ? "&namespace=hush" : ""),
                 body);
  }

  LoneServer servers;
  std::string root;
  ScriptedNode* node = nullptr;
  Ref<Allocation> hidden;
};

TEST_F(Acls, OnlyTheseRoutesAreOpen) {
  std::set<std::string_view> open;
  std::set<std::string_view> narrowed;
  for (const api::Route& route : router.routes()) {
    if (route.capability == "caller") narrowed.insert(route.pattern);
    if (route.capability.empty() && probe(route)->response.status != 501) open.insert(route.pattern);
  }
  EXPECT_THAT(open,
              ElementsAre("/.well-known/jwks.json", "/.well-known/openid-configuration", "/v1/acl/bootstrap",
                          "/v1/acl/token/onetime/exchange", "/v1/identity/self", sign_identities_path,
                          "/v1/regions", "/v1/status/leader", "/v1/status/peers"));
  EXPECT_THAT(narrowed,
              ElementsAre("/v1/acl/caller", "/v1/acl/policies", "/v1/acl/policy/self", "/v1/acl/policy/{id}",
                          "/v1/acl/role/name/{id}", "/v1/acl/role/{id}", "/v1/acl/roles",
                          "/v1/acl/token/onetime", "/v1/acl/token/self", "/v1/acl/token/{id}",
                          "/v1/namespaces", "/v1/node/pools", "/v1/search", "/v1/search/fuzzy", "/v1/vars"));
}

TEST_F(Acls, EveryRouteRefusesWhoeverLacksItsCapability) {
  const std::string powerless = become("").secret_id;
  const uint64_t index = server->context().store.index();
  for (const api::Route& route : router.routes()) {
    if (route.capability.empty() || route.pattern == "/v1/acl/token/onetime") continue;
    for (const std::string& secret : {std::string(), powerless, std::string("no-such-token")}) {
      as(secret);
      const Response response = probe(route)->response;
      if (route.capability == "caller" && secret != "no-such-token") {
        EXPECT_THAT(response.body, Not(HasSubstr("hush"))) << route.pattern;
        continue;
      }
      EXPECT_EQ(response.status, 403) << route.pattern;
      EXPECT_THAT(response.body, StartsWith("Permission denied")) << route.pattern;
    }
  }
  EXPECT_EQ(server->context().store.index(), index);
}

TEST_F(Acls, AFollowerServesEveryReadOrSendsItOnAndTakesNoWrite) {
  const uint64_t index = server->context().store.index();
  server->stand_down({ErrorKind::unavailable, "deposed"});
  int served = 0;
  for (const api::Route& route : api::server_routes(*server)) {
    const Exchange exchange = probe(route);
    const bool is_sent_on = exchange->response.headers.contains(not_leading_header);
    EXPECT_TRUE(is_sent_on || route.verb == api::Verb::get) << route.pattern;
    served += exchange->response.status == 200 ? 1 : 0;
    exchange->go_away();
  }
  EXPECT_GT(served, 30);
  EXPECT_EQ(server->context().store.index(), index);
}

TEST_F(Acls, APlanNamesNoVictimThatTheCallerCannotRead) {
  as_root("PUT /v1/operator/scheduler/configuration",
          R"({"PreemptionConfig":{"ServiceSchedulerEnabled":true}})");
  const std::string urgent = request_for(replace_all(job_file("web", 10), "type =", "priority = 80\ntype ="));
  EXPECT_THAT(call("PUT /v1/job/web/plan", urgent).body, HasSubstr("hush-job"));
  become(R"(namespace "default" { policy = "write" })");
  const Response plan = call("PUT /v1/job/web/plan", urgent);
  EXPECT_EQ(plan.status, 200);
  EXPECT_THAT(plan.body, Not(HasSubstr("hush")));
}

TEST_F(Acls, OnlyAGetWaitsForAChange) {
  const std::string query = fmt::format("?index={}", server->context().store.index() + 1);
  EXPECT_TRUE(begin("PUT /v1/search" + query, R"({"Prefix":"a","Context":"jobs"})")->ended);
  const Exchange waiting = begin("GET /v1/jobs" + query);
  EXPECT_FALSE(waiting->ended);
  waiting->go_away();
}

TEST_F(Acls, EveryRouteGoesByTheNamespaceOfItsObject) {
  const auto everything_in = [](std::string_view space) {
    std::vector<std::string_view> capabilities = split(acl::vocabulary_of("namespace")->capabilities, ' ');
    std::erase(capabilities, "deny");
    return fmt::format(R"(plugin {{ policy = "read" }} namespace "{}" {{ capabilities = {}
                          variables {{ path "*" {{ capabilities = ["read", "write", "destroy"] }} }} }})",
                       space, to_json(capabilities));
  };
  const auto is_namespaced = [](const api::Route& route) {
    const std::string_view first = split(route.capability, ' ').front();
    return first.starts_with("variables:") || first.starts_with("namespace:") ||
           first.find('-') < first.find(':');
  };
  become(everything_in("default"));
  for (const api::Route& route : router.routes()) {
    if (!is_namespaced(route)) continue;
    const Response response = probe(route)->response;
    // The fixture has no such objects.
    const bool is_absent = route.pattern == "/v1/volume/host/{id}" ||
                           route.pattern == "/v1/volumes/claim/{id}" ||
                           route.pattern == "/v1/scaling/policy/{id}";
    EXPECT_EQ(response.status, is_absent ? 404 : 403) << route.pattern;
  }
  // So no route is refused only because its subject is unknown to the gate.
  become(everything_in("hush"));
  for (const api::Route& route : router.routes()) {
    if (!is_namespaced(route)) continue;
    const Exchange exchange = probe(route);
    EXPECT_NE(exchange->response.status, 403) << route.pattern << ": " << exchange->response.body;
    exchange->go_away();
  }
}

TEST_F(Acls, ABodyCannotNameAnotherNamespace) {
  const std::string job = request_for(replace_all(job_file("web"), "type =", "namespace = \"hush\"\ntype ="));
  become(R"(namespace "default" { policy = "write" variables { path "*" { capabilities = ["write"] } } })");
  EXPECT_EQ(call("PUT /v1/jobs", job).body,
            R"(Permission denied: this token lacks register-job in namespace "hush")");
  EXPECT_EQ(call("PUT /v1/job/web/plan", job).status, 403);
  EXPECT_EQ(call("PUT /v1/var/x?namespace=default", R"({"Namespace":"hush","Items":{"a":"b"}})").status, 403);
  EXPECT_EQ(call("PUT /v1/volume/host/create?namespace=default", R"({"Volume":{"Namespace":"hush"}})").status,
            403);
  EXPECT_EQ(call("PUT /v1/jobs?namespace=default", job).status, 200);
  EXPECT_EQ(state().find<Job>(store::job_key("hush", "web")), nullptr);
  EXPECT_THAT(call("GET /v1/allocation/" + hidden->id).body, Not(HasSubstr("hush")));
}

TEST_F(Acls, RevertingIsCheckedAsSubmittingIs) {
  submit(job_file("web", 1, "volume \"v\" {\ntype = \"host\"\nsource = \"etc\"\n}"));
  submit(job_file("web"));
  become(R"(namespace "default" { policy = "write" })");
  EXPECT_THAT(call("PUT /v1/job/web/revert", R"({"JobVersion":0})").body,
              HasSubstr("host_volume:mount-readwrite"));
}

TEST_F(Acls, RawExecNeedsMoreAndTheNodeSeesNoToken) {
  const std::string exec = fmt::format("GET /v1/client/allocation/{}/exec?task=main", hidden->id);
  become(R"(namespace "hush" { policy = "write" })");
  EXPECT_THAT(call(exec).body, HasSubstr("alloc-node-exec"));
  EXPECT_THAT(
      call("GET /v1/job/hush-job/action?namespace=hush&action=a&task=main&allocID=" + hidden->id).body,
      HasSubstr("alloc-node-exec"));
  become(R"(namespace "hush" { capabilities = ["alloc-exec", "alloc-node-exec"] })");
  node->answer = [](const Request& request) { return Response{.body = to_json(request.headers)}; };
  EXPECT_EQ(call(exec).body, "{}");
}

TEST_F(Acls, ListsSearchesAndEventsLeaveOutWhatIsHidden) {
  submit(job_file("web"));
  become(R"(namespace "default" { policy = "read" } node { policy = "read" })");
  for (const std::string& path : {"jobs"s, "allocations"s, "evaluations"s, "deployments"s, "vars"s,
                                  "namespaces"s, "services"s, "node/" + hidden->node_id + "/allocations"}) {
    const Response response = call("GET /v1/" + path + "?namespace=*");
    EXPECT_EQ(response.status, 200) << path;
    EXPECT_THAT(response.body, Not(HasSubstr("hush"))) << path;
  }
  EXPECT_THAT(ids("/v1/jobs?namespace=*"), ElementsAre("web"));
  const std::string found = call("PUT /v1/search?namespace=*", R"({"Context":"all"})").body;
  EXPECT_THAT(found, AllOf(HasSubstr("web"), Not(HasSubstr("hush")), Not(HasSubstr(hidden->id))));
  EXPECT_THAT(call("PUT /v1/search/fuzzy?namespace=*", R"({"Text":"hush"})").body, Not(HasSubstr("hush")));
  const Exchange events = begin("GET /v1/event/stream?namespace=*&index=1");
  EXPECT_THAT(events->response.body, AllOf(HasSubstr("web"), Not(HasSubstr("hush-job"))));
  events->go_away();
}

TEST_F(Acls, WritingAVariableDoesNotShowIt) {
  become(R"(namespace "hush" { variables { path "*" { capabilities = ["write", "destroy"] } } })");
  for (const std::string_view line :
       {"PUT /v1/var/hush-var?namespace=hush&cas=1", "DELETE /v1/var/hush-var?namespace=hush&cas=1"}) {
    const Response conflict = call(line, R"({"Items":{"k":"v"}})");
    EXPECT_EQ(conflict.status, 409);
    EXPECT_THAT(conflict.body, Not(HasSubstr("hush-value")));
  }
  const Response locked = call("PUT /v1/var/hush-var?namespace=hush&lock-acquire");
  EXPECT_THAT(locked.body, Not(HasSubstr("hush-value")));
  become(R"(namespace "hush" { variables { path "*" { capabilities = ["read"] } } })");
  EXPECT_THAT(call("GET /v1/var/hush-var?namespace=hush").body,
              Not(HasSubstr(from_json<Variable>(locked.body)->lock->id)));
}

TEST_F(Acls, OpenReadsEndWithTheirRights) {
  const std::string reader = R"(namespace "*" { policy = "read" })";
  const std::vector<std::function<void(const AclToken&)>> endings = {
      [&](const AclToken& token) { as_root("DELETE /v1/acl/token/" + token.accessor_id); },
      [&](const AclToken&) { put_policy("mine", ""); },
      [&](const AclToken&) { executor.advance(61s); },
  };
  for (const auto& end : endings) {
    const AclToken token = become(reader, 1min);
    const Exchange blocked = begin("GET /v1/jobs?index=9999");
    const Exchange stream = begin("GET /v1/event/stream");
    put_policy("mine", reader + R"( node { policy = "read" })");
    EXPECT_FALSE(blocked->ended || stream->aborted);
    end(token);
    EXPECT_EQ(blocked->response.status, 403);
    EXPECT_TRUE(stream->aborted);
  }
}

TEST_F(Acls, ABlockedListNarrowsWithItsPolicy) {
  become(R"(namespace "*" { policy = "read" })");
  const Exchange blocked = begin("GET /v1/jobs?namespace=*&index=9999&wait=1s");
  put_policy("mine", R"(namespace "default" { policy = "read" })");
  executor.advance(2s);
  EXPECT_EQ(blocked->response.body, "[]");
}

TEST_F(Acls, BootstrapWorksOnceForEachReset) {
  std::string index = std::to_string(state().token_with_secret(root)->create_index);
  EXPECT_EQ(call("PUT /v1/acl/bootstrap").body, "ACL bootstrap already done (reset index: " + index + ")");
  settings.acl.read_bootstrap_reset = [&index] { return index; };
  restart();
  EXPECT_EQ(call("PUT /v1/acl/bootstrap", R"({"BootstrapSecret":"short"})").status, 400);
  const std::string chosen = "11111111-2222-3333-4444-555555555555";
  EXPECT_EQ(call("PUT /v1/acl/bootstrap", to_json(BootstrapRequest{chosen})).status, 200);
  EXPECT_EQ(call("PUT /v1/acl/bootstrap").status, 400);
  as(chosen);
  EXPECT_THAT(call("GET /v1/acl/tokens").body, AllOf(HasSubstr("Bootstrap"), Not(HasSubstr(root))));
  EXPECT_NE(state().token_with_secret(root)->sealed_with, "");
}

TEST_F(Acls, RolesAnonymousAndExpiry) {
  put_policy("nodes", R"(node { policy = "read" })");
  const AclRole role = *from_json<AclRole>(
      as_root("PUT /v1/acl/role", R"({"Name":"ops","Policies":[{"Name":"nodes"}]})").body);
  EXPECT_EQ(call("PUT /v1/acl/token", R"({"Type":"management","ExpirationTTL":"1s"})").status, 400);
  as(from_json<AclToken>(
         call("PUT /v1/acl/token", R"({"Type":"client","Roles":[{"Name":"ops"}],"ExpirationTTL":"1m"})").body)
         ->secret_id);
  EXPECT_EQ(call("GET /v1/nodes").status, 200);
  as_root("DELETE /v1/acl/role/" + role.id);
  put_policy("anonymous", R"(node { policy = "read" })");
  EXPECT_EQ(call("GET /v1/nodes").status, 403) << "a token does not get the anonymous policy";
  executor.advance(1min);
  EXPECT_EQ(call("GET /v1/nodes").body, "Permission denied: ACL token expired");
  as_root("PUT /v1/system/gc");
  EXPECT_EQ(call("GET /v1/nodes").body, "Permission denied: ACL token not found");
  as("");
  EXPECT_EQ(call("GET /v1/nodes").status, 200);
}

TEST_F(Acls, AOneTimeTokenWorksOnce) {
  const Result<JsonDocument> issued = JsonDocument::parse(call("PUT /v1/acl/token/onetime").body);
  const std::string body = issued->root().find("OneTimeToken")->to_raw().text;
  as("");
  EXPECT_EQ(call("PUT /v1/acl/token/onetime/exchange").status, 403);
  EXPECT_THAT(call("PUT /v1/acl/token/onetime/exchange", body).body, HasSubstr(root));
  EXPECT_EQ(call("PUT /v1/acl/token/onetime/exchange", body).status, 403);
}

TEST_F(Acls, AWorkloadHasItsOwnRightsWhileItRuns) {
  const std::string identity = identity_of_hidden_task();
  as(identity + "A");
  EXPECT_EQ(call("GET /v1/services").status, 403);
  as(identity);
  EXPECT_EQ(call("GET /v1/services").status, 200);
  EXPECT_EQ(call("GET /v1/var/nomad/jobs/hush-job?namespace=hush").status, 404);
  EXPECT_EQ(call("GET /v1/var/hush-var?namespace=hush").status, 403);
  EXPECT_EQ(call("GET /v1/job/hush-job?namespace=hush").status, 403);
  put_policy("more", R"(namespace "hush" { variables { path "*" { capabilities = ["read"] } } })",
             JobAcl{"hush", "hush-job"});
  EXPECT_EQ(call("GET /v1/var/hush-var?namespace=hush").status, 200);
  const Exchange blocked = begin("GET /v1/var/hush-var?namespace=hush&index=9999");
  node->report(hidden->id, ClientStatus::complete);
  EXPECT_EQ(blocked->response.status, 403);
}

TEST_F(Acls, AStoredObjectIsNotShownByARightThatIsNotYetStored) {
  const std::string read_job = "GET /v1/job/hush-job?namespace=hush";
  const std::string task = identity_of_hidden_task();
  put_policy("tasks", R"(namespace "hush" { policy = "read" })", JobAcl{.namespace_ = "hush"});
  const std::string user = become(R"(node { policy = "read" })").secret_id;
  storage->latency = 1s;
  as(root);
  const AclPolicy wider{.rules = R"(namespace "hush" { policy = "read" })"};
  const Exchange grant = begin("PUT /v1/acl/policy/mine", to_json(wider));
  executor.settle();
  as(user);
  const Exchange by_user = begin(read_job);
  executor.advance(999ms);
  EXPECT_FALSE(by_user->ended);
  executor.advance(1ms);
  EXPECT_EQ(by_user->response.status, 200);

  // A task's rights follow from its allocation, its job and the keys, so it waits for every change.
  as(root);
  const Exchange other = begin("PUT /v1/namespace/other");
  executor.settle();
  const Exchange by_root = begin(read_job);
  as(task);
  const Exchange by_task = begin(read_job);
  executor.advance(999ms);
  EXPECT_TRUE(by_root->ended);
  EXPECT_FALSE(by_task->ended);
  executor.advance(1ms);
  EXPECT_EQ(by_task->response.status, 200);
}

TEST_F(Acls, ANodeSpeaksForItselfAndItsTasks) {
  ScriptedNode& other = add_node();
  const auto statuses = [&](const std::string& method, const std::string& target) {
    return std::pair(node->ask({method, target}).status, other.ask({method, target}).status);
  };
  EXPECT_EQ(statuses("GET", "/v1/node/" + hidden->node_id), std::pair(200, 403));
  EXPECT_EQ(statuses("PUT", "/v1/node/" + hidden->node_id + "/drain"), std::pair(200, 403));
  EXPECT_EQ(statuses("GET", "/v1/allocation/" + hidden->id + "/disk"), std::pair(200, 403));
  EXPECT_EQ(statuses("GET", "/v1/client/allocation/" + hidden->id + "/snapshot").second, 403);
  EXPECT_EQ(statuses("GET", "/v1/acl/workload?namespace=hush&job=hush-job&group=app&task=main"),
            std::pair(200, 403));
  EXPECT_EQ(statuses("GET", "/v1/var/nomad/jobs/hush-job?namespace=hush"), std::pair(404, 403));
  EXPECT_EQ(statuses("GET", "/v1/service/any?namespace=hush"), std::pair(200, 200));
  for (const char* target :
       {"/v1/var/hush-var?namespace=hush", "/v1/jobs", "/v1/nodes", "/v1/acl/token/self"}) {
    EXPECT_EQ(statuses("GET", target), std::pair(403, 403)) << target;
  }
  EXPECT_EQ(node->ask({"GET", "/v1/vars?namespace=*"}).body, "[]");
  EXPECT_EQ(node->ask({.method = "GET", .target = "/v1/node/" + hidden->node_id, .relayed = true}).status,
            403);
}

TEST_F(Acls, ANodeCannotPoseAsAPlugin) {
  for (const std::string& alloc_id : {std::string(), hidden->id}) {
    node->hello.node.csi_controller_plugins["disks"] = {
        .plugin_id = "disks", .alloc_id = alloc_id, .healthy = true};
    node->connect(*server);
    executor.settle();
    EXPECT_TRUE(state().nodes_by_controller().of("disks").empty());
  }
}

TEST_F(Acls, ADiskOfAnotherNamespaceCannotBeRegistered) {
  server::Edit edit(server->context());
  edit.put(CsiVolume{.id = {"db"}, .namespace_ = "hush", .external_id = {"disk-1"}, .plugin_id = "disks"});
  edit.commit();
  become(R"(namespace "default" { policy = "write" } plugin { policy = "read" })");
  const auto status_for = [&](const std::string& id, const std::string& external_id) {
    return call("PUT /v1/volume/csi/" + id,
                fmt::format(R"({{"Volumes":[{{"PluginID":"disks","ExternalID":"{}"}}]}})", external_id))
        .status;
  };
  EXPECT_EQ(status_for("mine", "disk-1"), 403);
  EXPECT_EQ(status_for("disk-1", ""), 403);
  EXPECT_NE(status_for("mine", "disk-2"), 403);
}

TEST_F(Acls, TheAuditLogNamesTheNamespaceOfTheObject) {
  std::vector<std::string> lines;
  audit = std::make_shared<api::Audit>(executor, random,
                                       api::AuditSettings{.write = [&](const std::string& line) {
                                         lines.push_back(line);
                                         return Status();
                                       }});
  restart();
  call(fmt::format("PUT /v1/allocation/{}/stop?namespace=default", hidden->id));
  EXPECT_THAT(lines, AllOf(SizeIs(2), ::testing::Each(HasSubstr(R"("id":"hush")"))));
}

TEST_F(Acls, TheAuditLogSaysWhoDidWhatOrNothingIsDone) {
  std::vector<std::string> lines;
  Status disk_state;
  const std::string job = request_for(job_file("web"));
  audit = std::make_shared<api::Audit>(
      executor, random,
      api::AuditSettings{.filters = {{{"/v1/node*"}, {"*"}, {"GET"}}}, .write = [&](const std::string& line) {
                           lines.push_back(line);
                           return disk_state;
                         }});
  restart();
  call("PUT /v1/jobs?hush=1", job);
  call("GET /v1/nodes");
  as("");
  call("DELETE /v1/acl/token/" + root);
  ASSERT_THAT(lines, SizeIs(4));
  EXPECT_THAT(lines[1], AllOf(HasSubstr(state().token_with_secret(root)->accessor_id),
                              HasSubstr(R"("object":"web")"), HasSubstr(R"("status_code":200)")));
  EXPECT_THAT(lines[3], AllOf(HasSubstr(R"("accessor_id":"anonymous")"), HasSubstr(R"("status_code":403)")));
  EXPECT_THAT(join(lines, ""),
              AllOf(Not(HasSubstr(root)), Not(HasSubstr("hush")), Not(HasSubstr("raw_exec"))));

  disk_state = failure("the disk is full");
  as(root);
  EXPECT_EQ(call("DELETE /v1/job/web").status, 503);
  EXPECT_FALSE(is_stopped(*this->job("web")));
}

TEST_F(ServerTest, WithoutAclsTheirRoutesSaySo) {
  EXPECT_THAT(call("PUT /v1/acl/bootstrap").body, StartsWith("ACL support disabled"));
}

}  // namespace
}  // namespace berth::server
