#include "acl/policy.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "acl/job_rights.hpp"

namespace berth::acl {
namespace {

using ::testing::HasSubstr;

Caller with(std::initializer_list<std::string_view> policies) {
  Caller caller{.kind = CallerKind::client};
  for (const std::string_view text : policies) {
    Diagnostics diagnostics;
    const std::optional<Rules> rules = parse_policy("p.hcl", text, diagnostics);
    EXPECT_TRUE(rules) << render(diagnostics);
    merge(caller.rights.rules, rules.value_or(Rules()));
  }
  return caller;
}

std::string refusal(const Caller& caller, const Needs& needs) {
  const Status status = check(caller, needs);
  return status ? "" : status.error().message;
}

TEST(Policy, ErrorsSayWhereAndWhat) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"namespace \"a\" {\n  policy = \"raed\"\n}",
       R"(p.hcl:2:12: unknown policy "raed"; did you mean "read"?)"},
      {R"(namespace "a" { capabilities = ["read-jobs"] })", R"(1:33: unknown capability "read-jobs")"},
      {R"(namespace "a" { capabilities = "read-job" })", "must be a list"},
      {R"(namespace "a b" { })", "neither a name nor a glob"},
      {R"(nodes { policy = "read" })", R"(did you mean "node"?)"},
      {R"(node { policy = "list" })", "use one of deny, read, write"},
      {"node { policy = \"read\" }\nnode { policy = \"write\" }", "2:1: a policy has only one node rule"},
      {"agent { }", "needs a policy"},
      {R"(host_volume { policy = "read" })", "takes one label"},
      {R"(namespace "a" { variables { } })", "at least one path"},
      {R"(namespace "a" { variables { path "/x" { } } })", "starts with a slash"},
      {R"(namespace "a" {)", "p.hcl:1:"},
  };
  for (const auto& [text, wanted] : cases) {
    Diagnostics diagnostics;
    EXPECT_FALSE(parse_policy("p.hcl", text, diagnostics)) << text;
    EXPECT_THAT(render(diagnostics), HasSubstr(wanted));
  }
}

TEST(Policy, AnUnknownKeyInARuleOnlyWarns) {
  Diagnostics diagnostics;
  EXPECT_TRUE(parse_policy("p.hcl", R"(namespace "a" { polcy = "deny" })", diagnostics));
  EXPECT_THAT(render(diagnostics), HasSubstr(R"(did you mean "policy"?)"));
}

TEST(Policy, JsonSaysTheSame) {
  const Caller json = with(
      {R"({"namespace": {"a": {"policy": "read", "variables": {"path": {"x/*": {"capabilities": ["read"]}}}}},
                                "node": {"policy": "write"}})"});
  const Caller native =
      with({R"(namespace "a" { policy = "read" variables { path "x/*" { capabilities = ["read"] } } }
                                 node { policy = "write" })"});
  EXPECT_EQ(to_json(json), to_json(native));
}

TEST(Policy, ShorthandsAndWhatTheyLeaveOut) {
  const Caller writer = with({R"(namespace { policy = "write" } operator { policy = "read" })"});
  for (const char* capability : {"list-jobs", "register-job", "deregister-job", "read-logs",
                                 "csi-list-volume", "operator:keyring-read"}) {
    EXPECT_TRUE(allows(writer, capability, "default")) << capability;
  }
  for (const char* capability : {"alloc-node-exec", "csi-register-plugin", "host-volume-register",
                                 "variables:read", "operator:write", "node:read", "management", "workload"}) {
    EXPECT_FALSE(allows(writer, capability, "default", "x")) << capability;
  }
}

TEST(Rights, OnlyTheClosestRuleCountsAndDenyWins) {
  const Caller caller = with(
      {R"(namespace "*" { policy = "write" } namespace "*-web" { policy = "read" } namespace "prod-web" { })",
       R"(namespace "vault*" { policy = "deny" })", R"(namespace "vault*" { policy = "write" })"});
  EXPECT_TRUE(allows(caller, "submit-job", "other"));
  EXPECT_TRUE(allows(caller, "submit-job|read-job", "dev-web"));
  EXPECT_FALSE(allows(caller, "submit-job", "dev-web"));
  EXPECT_FALSE(allows(caller, "read-job", "prod-web"));
  EXPECT_FALSE(allows(caller, "read-job", "vault"));
  EXPECT_FALSE(allows(caller, "read-job", "")) << "a route that names no namespace gets nothing from a glob";
}

TEST(Rights, AWorkloadReadsItsOwnPathsAlone) {
  Caller task = with({R"(namespace "*" { variables { path "nomad/*" { capabilities = ["deny"] } } }
                         namespace "dev" { variables { path "nomad/jobs" { capabilities = ["deny"] } } })"});
  task.rights.workload = {"dev", "web", "app", "main"};
  for (const char* path : {"nomad/jobs/web", "nomad/jobs/web/app", "nomad/jobs/web/app/main"}) {
    EXPECT_TRUE(allows(task, "variables:read", "dev", path)) << path;
    EXPECT_FALSE(allows(task, "variables:write", "dev", path)) << path;
    EXPECT_FALSE(allows(task, "variables:read", "prod", path)) << path;
  }
  for (const char* path :
       {"nomad/jobs", "nomad/jobs/webs", "nomad/jobs/web/app/other", "nomad/jobs/web/app/main/x"}) {
    EXPECT_FALSE(allows(task, "variables:read", "dev", path)) << path;
  }
}

TEST(Rights, APolicyIsAttachedAsNarrowlyAsItSays) {
  const JobAcl task{"dev", "web", "app", "main"};
  EXPECT_FALSE(is_attached_to({}, task));
  EXPECT_TRUE(is_attached_to({.job_acl = JobAcl{"dev"}}, task));
  EXPECT_TRUE(is_attached_to({.job_acl = task}, task));
  EXPECT_FALSE(is_attached_to({.job_acl = JobAcl{"prod", "web"}}, task));
  EXPECT_FALSE(is_attached_to({.job_acl = JobAcl{"dev", "web", "db"}}, task));
}

TEST(Rights, AJobNeedsItsVolumesPluginsAndPool) {
  const Caller caller = with({R"(namespace "dev" { policy = "write" } host_volume "cert*" { policy = "read" }
                                 node_pool "gpu" { policy = "deny" })"});
  Job job;
  TaskGroup& group = job.task_groups.emplace_back();
  const auto verdict = [&] { return refusal(caller, needs_to_run(job, "dev")); };
  group.volumes["v"] = {.source = "certs", .read_only = true};
  EXPECT_EQ(verdict(), "");
  group.volumes["v"].read_only = false;
  EXPECT_EQ(verdict(), R"(Permission denied: this token lacks host_volume:mount-readwrite on "certs")");
  group.volumes["v"].type = "csi";
  EXPECT_THAT(verdict(), HasSubstr("plugin:read"));
  group.volumes.clear();
  group.tasks.emplace_back().csi_plugin_config.emplace();
  EXPECT_THAT(verdict(), HasSubstr(R"(csi-register-plugin in namespace "dev")"));
  for (const char* pool : {"gpu", "all"}) {
    job.node_pool = pool;
    EXPECT_THAT(verdict(), HasSubstr("a node_pool rule denies"));
  }
}

}  // namespace
}  // namespace berth::acl
